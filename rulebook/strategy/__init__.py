"""From a score to actions, and watching them afterwards."""
