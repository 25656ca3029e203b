"""Where two rule files differ."""
