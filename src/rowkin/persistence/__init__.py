"""The model file: what it holds, how it is checked, and how older formats are read."""
