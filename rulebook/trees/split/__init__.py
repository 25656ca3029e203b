"""Finding the best split from sums. Nothing here knows where the rows are kept."""
