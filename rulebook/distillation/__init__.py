"""Short first-match lists learned from a table or another model."""
