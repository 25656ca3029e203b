"""Connections to each kind of database."""
