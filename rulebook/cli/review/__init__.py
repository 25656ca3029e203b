"""The commands that measure a rule file on data."""
