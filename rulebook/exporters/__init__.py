"""Rules as SQL, Python and other text."""
