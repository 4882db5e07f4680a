"""Rows in parts, over which a model sums. A table in memory is the case of one part."""
