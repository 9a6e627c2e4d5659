"""What a reading's value may be."""

MISSING_WORDS = frozenset({"", "unavailable", "unknown", "null", "none", "nan"})
