"""Node classification: on its own, and as columns for any model of a table."""
