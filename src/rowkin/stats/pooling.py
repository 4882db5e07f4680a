"""The mean of a score over centres that differ in it.

References
----------
DerSimonian and Laird (1986). Meta-analysis in clinical trials. Controlled Clinical Trials 7.

Knapp and Hartung (2003). Improved tests for a random effects meta-regression with a single
covariate. Statistics in Medicine 22.
"""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
from scipy.special import expit, logit, stdtrit

from rowkin.stats.intervals import UNKNOWN, Z_95, Estimate, Range

# To the scale on which the centres' scores are about normal, and back.
_TRANSFORMS = {"share": (logit, expit), "positive": (np.log, np.exp), "any": (np.array, np.array)}


def random_effects(estimates: Sequence[Estimate], range: Range) -> Estimate:
    """DerSimonian and Laird's mean, in Knapp and Hartung's interval. Errors come from the ends."""
    forth, back = _TRANSFORMS[range]
    with np.errstate(divide="ignore", invalid="ignore"):
        transformed = forth(np.array([astuple(each) for each in estimates]))
    value, low, high = transformed[np.isfinite(transformed).all(axis=1)].T
    variance = ((high - low) / (2 * Z_95)) ** 2
    freedom = len(value) - 1
    if freedom < 1 or not variance.all():
        return UNKNOWN
    weight = 1 / variance
    heterogeneity = weight @ (value - np.average(value, weights=weight)) ** 2
    between = max(heterogeneity - freedom, 0) / (weight.sum() - weight @ weight / weight.sum())
    weight = 1 / (variance + between)
    mean = np.average(value, weights=weight)
    # Centres that agree by luck must not make the interval narrower than their own errors allow.
    dispersion = max(weight @ (value - mean) ** 2 / freedom, 1)
    margin = stdtrit(freedom, 0.975) * np.sqrt(dispersion / weight.sum())
    return Estimate(*map(float, back([mean, mean - margin, mean + margin])))
