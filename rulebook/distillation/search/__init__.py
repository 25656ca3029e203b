"""Simulated annealing over rule lists, on bitsets of rows."""
