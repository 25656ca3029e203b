"""A model's answers for a table."""
