"""Intervals and sets around single predictions, calibrated on held-out rows."""
