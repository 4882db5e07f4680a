"""Exports of default fits, run by the real engines."""
