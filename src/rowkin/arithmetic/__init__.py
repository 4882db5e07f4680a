"""Each model's arithmetic, from the user's columns to `predict`'s, described once for every target.

`describe` gives a `Program`: a small graph of `nodes`. A target only says how each kind of node is
written.
"""
