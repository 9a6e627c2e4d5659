"""The hidden Markov model and its algorithms: arrays in, arrays out, and no clock."""
