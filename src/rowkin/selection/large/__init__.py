"""A table too large to hold: a sample in memory for the report, and every row in parts."""
