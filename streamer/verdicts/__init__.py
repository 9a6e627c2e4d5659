"""Whether a cycle was healthy, from a memory of cycles. It is plain NumPy: see docs/internals/verdicts.md."""
