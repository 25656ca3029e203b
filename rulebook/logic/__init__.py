"""What can be proven of a rule file: `check`, `diff` and `simplify`."""
