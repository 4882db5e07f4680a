"""Graphs: their sources, their meaning and their form in memory."""
