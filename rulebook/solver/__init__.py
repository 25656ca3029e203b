"""Exact questions about sets of rows, answered without data."""
