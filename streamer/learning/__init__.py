"""From recordings and sequences to models."""
