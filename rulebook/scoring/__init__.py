"""Applying a model to rows, and measuring the result."""
