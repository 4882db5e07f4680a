"""Schelling's model of segregation (Schelling, 1971)."""
