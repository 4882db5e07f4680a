"""Checks of a table, one a file. Each returns findings, and none changes the data."""
