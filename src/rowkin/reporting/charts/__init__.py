"""Figures, from the frames that results hand out."""
