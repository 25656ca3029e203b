"""Every learner behind one protocol: fitting and cross-validating any of them."""
