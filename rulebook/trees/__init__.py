"""One grower, its criteria, pruning and ensembles."""
