"""Models in the forms in which they are handed over, such as rating tables."""
