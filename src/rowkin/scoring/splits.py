"""Who trains, who validates and who tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from rowkin.errors import DataError
from rowkin.families import Family, Outcome
from rowkin.records import Array
from rowkin.runtime.seeding import generator

_FOLDS = 5
_LARGE_ROWS = 10_000
_LARGE_CELLS = 3_000_000
_ENOUGH_EVENTS = 300
_ENOUGH_GROUPS = 100
_ROWS_OVER_REPEATS = 1_500
_CELLS_OVER_REPEATS = 300_000


@dataclass(frozen=True)
class Split:
    """The rows of one fit, and the rows, in rising order, that it then predicts."""

    train: Array
    held: Array


@dataclass(frozen=True)
class Holdout:
    """Some of the rows that one split holds out."""

    split: int
    rows: Array


@dataclass(frozen=True)
class OuterFold:
    """One run of the whole procedure: choose on `validation`, then score on `test`."""

    test: Holdout
    validation: tuple[Holdout, ...]
    repeat: int = 0


@dataclass(frozen=True)
class CVPlan:
    """Every fit that an evaluation needs. `validation` serves the choice of the saved model."""

    splits: tuple[Split, ...]
    outer_folds: tuple[OuterFold, ...]
    validation: tuple[Holdout, ...]
    description: str

    @property
    def repeats(self) -> int:
        return self.outer_folds[-1].repeat + 1

    def tests_only(self, tests: Sequence[Holdout] | None = None) -> "CVPlan":
        """Only the fits behind the trials' test rows, or behind other rows in their place."""
        tests = tests or [outer.test for outer in self.outer_folds]
        splits = tuple(Split(self.splits[held.split].train, held.rows) for held in tests)
        outer_folds = tuple(
            OuterFold(Holdout(number, held.rows), (), outer.repeat)
            for number, (held, outer) in enumerate(zip(tests, self.outer_folds, strict=True))
        )
        return CVPlan(splits, outer_folds, (), self.description)


def assign_folds(outcome: Outcome, family: Family, folds: int, seed: int) -> Array:
    """Deal whole groups to folds, so that each fold gets its share of each kind of outcome."""
    random = generator(seed)
    group = pd.factorize(outcome.group)[0]
    size = np.bincount(group)
    if family.task == "classification":
        y = outcome.y.astype(np.intp)
        commonness = np.argsort(np.argsort(np.bincount(y), kind="stable"))
        stratum = np.full(len(size), y.max())
        np.minimum.at(stratum, group, commonness[y])
    else:
        mean = np.bincount(group, outcome.y) / size
        cuts = np.quantile(mean, np.linspace(0, 1, min(len(size) // (4 * folds), 100) + 2)[1:-1])
        stratum = 2 * np.searchsorted(cuts, mean) + (mean > mean.min())
    shuffled = random.permutation(len(size))
    key = stratum * 64 + np.log2(size).astype(int)
    order = shuffled[np.argsort(key[shuffled], kind="stable")]
    fold = np.empty(len(size), np.int8)
    fold[order] = random.permutation(folds)[np.arange(len(size)) % folds]
    return fold[group]


def holdouts(outcome: Outcome, family: Family, count: int, of: int, seed: int) -> list[Split]:
    """Up to `count` splits, each holding out another of `of` folds. None if rows are too few."""
    fold = assign_folds(outcome, family, of, seed)
    present = np.flatnonzero(np.bincount(fold))
    if len(present) < 2:
        return []
    return [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in present[:count]]


def make_plan(
    outcome: Outcome, family: Family, seed: int, time: Array | None = None, columns: int = 1
) -> CVPlan:
    """Three parts for a large table or one in time order; otherwise nested cross-validation."""
    rows, groups = len(outcome), len(pd.unique(outcome.group))
    if groups < 3:
        raise DataError(
            f"The rows fall into only {groups} groups, and training, choosing and testing need "
            "one each. Give --group a column with more values."
        )
    if time is not None:
        return _by_time(outcome, time)
    enough = rows > 10 * _LARGE_ROWS or _events(outcome, family) >= _ENOUGH_EVENTS
    is_dear = rows > _LARGE_ROWS / 3 and rows * columns * family.n_outputs > _LARGE_CELLS
    if (rows > _LARGE_ROWS or is_dear) and enough and groups >= _ENOUGH_GROUPS:
        fold = assign_folds(outcome, family, 20, seed)
        return _three_parts(fold >= 6, (fold >= 3) & (fold < 6), fold < 3, "drawn at random")
    repeats = int(
        np.clip(
            min(_ROWS_OVER_REPEATS, _CELLS_OVER_REPEATS // (columns * family.n_outputs)) // rows,
            1,
            3,
        )
    )
    return _nested(outcome, family, min(_FOLDS, groups), repeats, seed)


def _events(outcome: Outcome, family: Family) -> int:
    if family.task == "classification":
        return int(len(outcome) - np.bincount(outcome.y.astype(np.intp)).max())
    return int(np.count_nonzero(outcome.y))


def _three_parts(train: Array, validation: Array, test: Array, how: str) -> CVPlan:
    split = Split(np.flatnonzero(train), np.flatnonzero(validation | test))
    choosing = (Holdout(0, np.flatnonzero(validation)),)
    description = (
        f"Models were trained on {train.sum():,} rows, chosen and blended on "
        f"{validation.sum():,} others and scored on a further {test.sum():,}, {how}."
    )
    return CVPlan(
        (split,), (OuterFold(Holdout(0, np.flatnonzero(test)), choosing),), choosing, description
    )


def _by_time(outcome: Outcome, time: Array) -> CVPlan:
    moments, counts = np.unique(time, return_counts=True)
    if len(moments) < 3:
        raise DataError(
            f"The time column has only {len(moments)} distinct values, and training, choosing "
            "and testing need one each. Give --time a finer column, or leave it out."
        )
    share = 0.15 if len(time) > _LARGE_ROWS else 0.2
    before = (np.cumsum(counts) - counts) / len(time)
    test_from = 2 + np.argmin(np.abs(before[2:] - (1 - share)))
    validation_from = 1 + np.argmin(np.abs(before[1:test_from] - (before[test_from] - share)))
    part = np.searchsorted(moments[[validation_from, test_from]], time, "right")
    # A group stays in the part where it first appears, and its later rows go unscored.
    earliest = pd.Series(part).groupby(outcome.group).transform("min").to_numpy()
    if np.bincount(part).min() < 5:
        raise DataError(
            "In time order, under 5 rows are left for training, choosing or testing. Give --time a "
            "finer column, or leave it out."
        )
    masks = [(part == k) & (earliest == k) for k in range(3)]
    if min(mask.sum() for mask in masks) < 5:
        raise DataError(
            "Too few late rows belong to groups that are new, so nothing is left to test on. "
            "Leave out --group to score later rows of known groups, or leave out --time."
        )
    how = "in time order"
    if unscored := np.count_nonzero(part != earliest):
        how += (
            f" ({unscored:,} later rows share a group or inputs with earlier ones, and went "
            "unscored)"
        )
    return _three_parts(masks[0], masks[1], masks[2], how)


def _nested(outcome: Outcome, family: Family, folds: int, repeats: int, seed: int) -> CVPlan:
    """Nested cross-validation at half the usual cost.

    The fit that leaves out folds i and j validates on j for the trial that tests on i, and on i
    for the trial that tests on j. Neither trial's test rows reach its choice.
    """
    splits: list[Split] = []
    outer_folds = []
    for repeat in range(repeats):
        fold = assign_folds(outcome, family, folds, seed * 100 + repeat)
        members = [np.flatnonzero(fold == k) for k in range(folds)]
        place = {}
        for left_out in (*combinations(range(folds), 1), *combinations(range(folds), 2)):
            held = np.isin(fold, left_out)
            place[frozenset(left_out)] = len(splits)
            splits.append(Split(np.flatnonzero(~held), np.flatnonzero(held)))
        for i in range(folds):
            inner = [Holdout(place[frozenset((i, j))], members[j]) for j in range(folds) if j != i]
            outer_folds.append(
                OuterFold(Holdout(place[frozenset((i,))], members[i]), tuple(inner), repeat)
            )
    times = f", repeated {repeats} times" if repeats > 1 else ""
    description = (
        f"Scores come from {folds}-fold cross-validation{times}. Choosing and blending were done "
        "anew inside each fold, without its test rows."
    )
    return CVPlan(
        tuple(splits), tuple(outer_folds), tuple(outer.test for outer in outer_folds), description
    )
