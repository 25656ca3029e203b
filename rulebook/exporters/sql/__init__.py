"""A model as SQL, in each dialect."""
