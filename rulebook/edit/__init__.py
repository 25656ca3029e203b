"""Changing a model while keeping what people wrote."""
