"""Whose price moves between two tariffs, by how much, and why."""
