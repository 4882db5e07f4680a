"""The housing market of Monti, Pangallo, De Francisci Morales and Bonchi (2023)."""
