"""Raw columns to typed ones: inferred for learning, or cast as a rule file declares."""
