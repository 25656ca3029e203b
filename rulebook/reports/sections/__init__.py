"""What each section of the report measures."""
