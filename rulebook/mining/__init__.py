"""Rules that stand alone: alerts under a budget, and the slices where a model fails."""
