"""Measuring those answers against the true ones."""
