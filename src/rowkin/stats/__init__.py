"""Statistics with their influence functions, and the intervals that follow."""
