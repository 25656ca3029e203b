"""Learning a tree from every row, inside the engine that holds them."""
