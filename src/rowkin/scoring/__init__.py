"""Splits, scores and their intervals."""
