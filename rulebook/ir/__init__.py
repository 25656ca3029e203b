"""The rule IR: frozen data that imports nothing else of ours and nothing heavy."""
