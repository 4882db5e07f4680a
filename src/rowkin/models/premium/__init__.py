"""A pure premium: for each peril, frequency times capped severity times a factor for large losses.

References
----------
Ohlsson and Johansson (2010). Non-Life Insurance Pricing with Generalized Linear Models. Springer.
"""
