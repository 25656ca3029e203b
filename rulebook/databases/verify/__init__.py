"""Running the exports beside `predict`."""
