"""Features on a common, roughly normal scale, on which densities can be fitted."""

from functools import cached_property

import numpy as np
from scipy.special import ndtri

from rowkin.prepare.bands import FEWEST_ROWS
from rowkin.prepare.features import Features, level_codes
from rowkin.records import Array, Record

_FEW_VALUES = 12
_MOST_KNOTS = 100
_MOST_LEVELS = 50


class NumberScore(Record, frozen=True):
    """A number's score, interpolated between `knots`. A gap gets the mean score, which is 0."""

    knots: Array
    scores: Array
    width = 1

    def __post_init__(self) -> None:
        if not self.knots.shape == self.scores.shape == (max(self.knots.size, 1),):
            raise ValueError("the scores do not match their knots")

    def of(self, column: Array, *, extended: bool = False) -> Array:
        """`extended` lets the score go on growing, slowly, beyond the knots."""
        score = np.interp(column, self.knots, self.scores)
        if extended and len(self.knots) > 1:
            beyond = column - np.clip(column, self.knots[0], self.knots[-1])
            score += 3 * np.sign(beyond) * np.log1p(2 * np.abs(beyond) / np.ptp(self.knots))
        return np.where(np.isnan(column), 0, score)[:, None]

    def invert(self, scores: Array) -> Array:
        if len(self.knots) <= _FEW_VALUES:
            return self.knots[np.abs(scores - self.scores).argmin(1)]
        return np.interp(scores[:, 0], self.scores, self.knots)


class LevelScore(Record, frozen=True):
    """A centred column for each common level. Any other level gets the mean."""

    shares: Array

    @property
    def width(self) -> int:
        return len(self.shares)

    def of(self, column: Array, *, extended: bool = False) -> Array:
        table = np.vstack([np.eye(self.width) - self.shares, np.zeros(self.width)])
        return 1.5 * table[level_codes(column, self.width)]

    def invert(self, scores: Array) -> Array:
        return 1.0 * (scores / 1.5 + self.shares).argmax(1)


class NormalScores(Record, frozen=True, dict=True):
    parts: tuple[NumberScore | LevelScore, ...]

    @classmethod
    def learn(cls, features: Features, weight: Array, kind: str = "normal") -> "NormalScores":
        """Numbers become "normal" scores of their ranks, "standard" scores, or stay "raw"."""
        parts: list[NumberScore | LevelScore] = []
        for feature, column in zip(features.info, features.values.T, strict=True):
            if feature.levels is None:
                known = ~np.isnan(column)
                parts.append(_number_score(column[known], weight[known], kind))
            else:
                width = int(np.clip(len(feature.levels), 1, _MOST_LEVELS))
                totals = np.bincount(level_codes(column, width), weight, width + 1)[:-1]
                parts.append(LevelScore(totals / max(totals.sum(), 1e-300)))
        return cls(tuple(parts))

    @cached_property
    def starts(self) -> Array:
        return np.cumsum([0, *(part.width for part in self.parts)])

    def of(self, values: Array, *, extended: bool = False) -> Array:
        return np.hstack(
            [
                part.of(column, extended=extended)
                for part, column in zip(self.parts, values.T, strict=False)
            ]
        )

    def invert(self, scores: Array) -> Array:
        return np.column_stack(
            [
                part.invert(own)
                for part, own in zip(
                    self.parts, np.split(scores, self.starts[1:-1], 1), strict=True
                )
            ]
        )


def _number_score(values: Array, weight: Array, kind: str) -> NumberScore:
    distinct, position = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return NumberScore(np.resize(distinct, 1), np.zeros(1))
    share = np.bincount(position, weight) / weight.sum()
    scores, kept = (
        ndtri(np.clip(np.cumsum(share) - share / 2, 1e-9, 1 - 1e-9)),
        np.arange(len(distinct)),
    )
    if kind != "normal":
        scores, kept = distinct, kept[[0, -1]]
    elif len(distinct) > _FEW_VALUES:
        # Each knot stands for several rows, so no one's extreme value is kept.
        steps = int(np.clip(len(values) // FEWEST_ROWS, 2, _MOST_KNOTS))
        tails = np.geomspace(FEWEST_ROWS / len(values), 1 / steps, 4) / 2
        levels = np.concatenate([tails, (np.arange(steps) + 0.5) / steps, 1 - tails])
        kept = np.unique(np.searchsorted(np.cumsum(share)[:-1], levels))
    used = np.interp(distinct, distinct[kept], scores[kept])
    centre = share @ used
    spread = 1 if kind == "raw" else max(np.sqrt(share @ (used - centre) ** 2), 1e-300)
    return NumberScore(distinct[kept], (scores[kept] - centre) / spread)
