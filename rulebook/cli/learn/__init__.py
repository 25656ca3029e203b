"""The commands that make a rule file."""
