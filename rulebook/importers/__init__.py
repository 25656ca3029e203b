"""Other libraries' models as rules."""
