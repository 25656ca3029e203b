"""A rule list as a plan, as steps to follow, and as a tree to draw."""
