"""Learning one tree: ID3, C4.5 and CART."""
