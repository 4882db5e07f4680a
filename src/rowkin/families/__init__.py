"""Each outcome's link and likelihood, written once for numpy and JAX alike."""

from rowkin.families.amounts import Gamma, Gaussian, Tweedie
from rowkin.families.base import Family, Standardised, Units, append_shape
from rowkin.families.classes import Classes, contrast
from rowkin.families.counts import NegativeBinomial, Poisson, ZeroInflated
from rowkin.families.grades import CumulativeLogit
from rowkin.families.hazards import Hazards

__all__ = [
    "Classes",
    "CumulativeLogit",
    "Family",
    "Gamma",
    "Gaussian",
    "Hazards",
    "NegativeBinomial",
    "Poisson",
    "Standardised",
    "Tweedie",
    "Units",
    "ZeroInflated",
    "append_shape",
    "contrast",
]
