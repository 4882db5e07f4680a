"""Fit many smooth pairs at once, under one prior that they all inform.

Each pair's variance is drawn from a mixture whose weights are of greatest marginal likelihood, as
in the adaptive shrinkage of Stephens (2017). Where few pairs matter, most of the weight is at zero
and a weak pair is shrunk to nothing. Where many do, weak pairs count too.
"""

import numpy as np

from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.detail import Detail
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.pair_candidates import Candidate
from rowkin.models.rating.surface import VARIANCES, Surface
from rowkin.models.rating.surface_kernels import Side
from rowkin.models.rating.surface_merging import merge_surface
from rowkin.records import Array

# Beyond the cost of naming a pair, its Bayes factor must be exp(2), or about 7.
LEAST_LOG_BAYES_FACTOR = 2
# A smooth table has many cells. In a tariff it must earn them, by about 0.1% of a row's error.
_LEAST_FILED_GAIN_PER_ROW = 1e-3
# In units of deviance. A table that is shrunk below this changes no prediction that matters.
_LEAST_SIZE = 0.3
# Enough shapes to tell whether a pair matters. It gets more once it has.
_FIRST_COMPONENTS = 25
# By this sweep, pairs of like columns have shared their effect out, and each can be judged.
_JUDGING_SWEEP = 2
# In these, the single tables choose their priors again. After them, strong pairs get more shapes.
_GROWING_SWEEPS = (2, 5)
_MIXTURE_ROUNDS = 50
# No variance is ruled out, however little the other pairs favour it; and less so in a table that
# is known to have interactions.
_PSEUDO_COUNT = 0.02
_PSEUDO_COUNT_IF_LENIENT = 0.2


class SmoothPairs:
    """A surface for each candidate that may deserve one, of `n_pairs` pairs in all.

    Fine tables turn lenient once any one pair has proved itself. Until then they are as hard to
    convince as any, so that they find nothing where there is nothing.
    """

    def __init__(self, backfitting: Backfitting, n_pairs: int, detail: Detail) -> None:
        self.backfitting = backfitting
        self.n_pairs = n_pairs
        self.detail = detail
        self.is_lenient = False
        self.surfaces: list[Surface] = []
        self.costs: dict[tuple[int, ...], float] = {}
        self._sides: dict[int, Side] = {}

    def offer(self, candidate: Candidate, totals: Array) -> None:
        """Consider a pair, given the `sum_by_square` of its rows."""
        self.costs[candidate.feature_indices] = candidate.naming_cost
        for table in candidate.pair:
            if table.feature_index not in self._sides:
                self._sides[table.feature_index] = Side.of(table)
        down, across = (self._sides[index] for index in candidate.feature_indices)
        if not (down.varies and across.varies):
            return
        surface = Surface((down, across), self.backfitting, _FIRST_COMPONENTS)
        surface.measure(totals)
        is_material = surface.gain > _LEAST_FILED_GAIN_PER_ROW * len(self.backfitting.rows)
        if not self.detail.is_for_filing or (is_material and self._proof(surface) > 0):
            self.surfaces.append(surface)

    @property
    def gains(self) -> dict[tuple[int, ...], float]:
        return {each.feature_indices: each.gain for each in self.surfaces}

    def fit(self, *, n_new_pairs: int) -> list[FineTable]:
        """The finished tables. They take the place of any grids of the same pairs."""
        grids = {each.feature_indices: each for each in self.backfitting.tables if each.is_pair}
        if self.detail.is_for_filing:
            self.surfaces = [each for each in self.surfaces if each.feature_indices not in grids]
        self.surfaces.sort(key=self._proof, reverse=True)
        for sweep in range(1, self.detail.n_sweeps + 1):
            if not self.surfaces:
                break
            self._sweep(choose_priors=sweep in _GROWING_SWEEPS)
            if sweep >= _JUDGING_SWEEP and not (self.detail.is_for_filing or self.is_lenient):
                self.is_lenient = bool(grids) or any(map(self._is_proven, self.surfaces))
            if sweep in self.detail.pruning_sweeps:
                self._prune(grids, n_new_pairs)
            if sweep in _GROWING_SWEEPS:
                self.surfaces = [each.grown(self.detail.most_components) for each in self.surfaces]
        tables = [
            merge_surface(each, grids.get(each.feature_indices), self.detail)
            for each in self.surfaces
        ]
        return [table for table in tables if table is not None]

    def _proof(self, surface: Surface) -> float:
        return surface.gain - self.costs[surface.feature_indices]

    def _is_proven(self, surface: Surface) -> bool:
        return self._proof(surface) > LEAST_LOG_BAYES_FACTOR

    def _sweep(self, *, choose_priors: bool) -> None:
        gains = np.array([each.gains for each in self.surfaces])
        if self.is_lenient:
            prior = mixture_weights(gains, self.n_pairs - len(self.costs), _PSEUDO_COUNT_IF_LENIENT)
        else:
            prior = mixture_weights(gains, self.n_pairs - len(gains), _PSEUDO_COUNT)
        # Without a link, the rows that are noisiest mostly have the largest interactions too.
        trusts_family = self.is_lenient and not self.backfitting.family.scale.is_multiplicative
        for surface in self.surfaces:
            surface.measure(surface.totals(), allow_for_noise=not trusts_family)
            surface.step(prior)
        self._count_freedom()
        self.backfitting.sweep(choose_priors=choose_priors)

    def _prune(self, grids: dict[tuple[int, ...], FineTable], n_new_pairs: int) -> None:
        if self.is_lenient:
            kept = [each for each in self.surfaces if each.size > _LEAST_SIZE]
        else:
            kept = list(filter(self._is_proven, self.surfaces))
        kept.sort(key=lambda each: -each.size)
        new_pairs = [each for each in kept if each.feature_indices not in grids]
        kept = [each for each in kept if each not in new_pairs[n_new_pairs:]]
        for surface in self.surfaces:
            if surface not in kept:
                surface.remove()
        self.surfaces = kept
        self._count_freedom()

    def _count_freedom(self) -> None:
        self.backfitting.spent_freedom = sum(each.freedom for each in self.surfaces)


def mixture_weights(gains: Array, n_null: int, pseudo_count: float) -> Array:
    """The weight of each of `VARIANCES`, by EM, from a row of gains for each pair.

    `n_null` further pairs count as having no effect, and so does one made-up pair.
    """
    likelihoods = np.exp(gains - gains.max(axis=1, keepdims=True))
    known_counts = np.full(len(VARIANCES), pseudo_count)
    known_counts[0] += 1 + n_null
    weights = np.full(len(VARIANCES), 1 / len(VARIANCES))
    for _ in range(_MIXTURE_ROUNDS):
        counts = known_counts + weights * ((1 / (likelihoods @ weights)) @ likelihoods)
        weights = counts / counts.sum()
    return weights
