"""Generative classifiers: a density for each class, calibrated on held-out rows."""

from rowkin.models.bayes.classifier import BayesClassifier
from rowkin.models.bayes.model import Bayes

__all__ = ["Bayes", "BayesClassifier"]
