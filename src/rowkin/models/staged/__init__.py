"""Times to an event and ordered classes, for any model of a single mean.

A linear pilot first gives the shape: a baseline hazard, or the thresholds between grades. With that
held fixed, what is left is a plain likelihood of one output, which the model then fits in its own
way.
"""
