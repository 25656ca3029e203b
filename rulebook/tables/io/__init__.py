"""Files and frames to raw columns, and tables back to files."""
