"""Bounded confidence with backfire (Monti, De Francisci Morales and Bonchi, 2020)."""
