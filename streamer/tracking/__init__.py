"""Devices over time: the clock, cycles and alerts. Time is an argument, and nothing here does I/O."""
