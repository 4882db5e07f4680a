"""From a table and what is asked of it, to rows that are fit to learn from."""
