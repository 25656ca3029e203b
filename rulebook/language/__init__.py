"""Rule text to IR and back, with diagnostics."""
