"""Exact reasoning about rules: plans, checks, simplification and differences."""
