"""Running exported SQL on real engines."""
