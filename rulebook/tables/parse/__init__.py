"""Text cells to numbers, dates, booleans and labels."""
