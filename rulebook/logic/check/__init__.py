"""Loading a rule file, and the mistakes that show without data."""
