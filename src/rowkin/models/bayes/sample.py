"""The rows to which densities are fitted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rowkin.outcome import Outcome
from rowkin.prepare.features import Features
from rowkin.prepare.normal_scores import MOST_LEVELS_SCORED
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# Keeps the logarithm finite for a class that some fold lacks.
EMPTY_CLASS_WEIGHT = 1e-9

# The scores are a dense matrix, which this holds to about 64 MB.
_MOST_CELLS = 8_000_000
# However wide the table, a class keeps enough rows to estimate its density.
_FEWEST_ROWS_A_CLASS = 2_000


@dataclass(frozen=True, kw_only=True)
class ScoredRows:
    """Rows as scores, each with the index of its class and its weight."""

    scores: Array
    y: Array
    weight: Array
    n_classes: int

    def __len__(self) -> int:
        return len(self.y)

    @property
    def width(self) -> int:
        return self.scores.shape[1]

    def take(self, rows: Array) -> Self:
        return replace(self, scores=self.scores[rows], y=self.y[rows], weight=self.weight[rows])


def thinned(features: Features, outcome: Outcome, seed: int) -> tuple[Features, Outcome]:
    """Sample the larger classes of a huge table, with weights that keep each class's total."""
    y = outcome.y.astype(np.intp)
    class_sizes = np.bincount(y)
    width = sum(
        min(len(feature.levels), MOST_LEVELS_SCORED) if feature.levels else 1
        for feature in features.info
    )
    rows_a_class = max(_MOST_CELLS // width // len(class_sizes), _FEWEST_ROWS_A_CLASS)
    probability = np.minimum(rows_a_class / class_sizes[y], 1)
    is_kept = generator(seed).random(len(y)) < probability
    reweighted = replace(outcome, weight=outcome.weight / probability)
    return features.take(is_kept), reweighted.take(is_kept)
