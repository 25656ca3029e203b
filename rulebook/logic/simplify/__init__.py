"""Shorter rules that mean the same."""
