"""The commands that check and change a rule file."""
