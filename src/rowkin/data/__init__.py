"""Files and data frames to typed tables, and results back to files."""
