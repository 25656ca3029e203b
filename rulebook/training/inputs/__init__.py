"""The columns that a learner reads: their declarations, derivations and leaks."""
