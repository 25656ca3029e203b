"""The commands that put a rule file to work."""
