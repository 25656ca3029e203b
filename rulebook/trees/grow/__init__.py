"""The growing loop, and its two ways to reach a node's rows: presorted lists and histograms."""
