"""From a table and a question to rows that are fit to learn from."""
