"""Which rows train, which choose and which test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.errors import DataError
from rowkin.options.study import Effort
from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.scoring.splits import LARGE_TABLE, Split, assign_folds
from rowkin.spelling import option
from rowkin.tasks import Task

_N_FOLDS = 5
# Three parts are dealt as twentieths: 15% to test, 15% to choose, and the rest to train.
_N_TWENTIETHS = 20
_TWENTIETHS_HELD_OUT = 3
HELD_OUT_SHARE = _TWENTIETHS_HELD_OUT / _N_TWENTIETHS
# In time order a small table is split only once too, so it needs larger parts.
_SMALL_TABLE_SHARE = 0.2
_FEWEST_ROWS_IN_A_PART = 5
# From this many cells times outputs, folds are too slow, and a smaller table gets parts.
_COSTLY_CELLS = 3_000_000
# A test part of 15% then still holds 45 events and 15 groups.
_ENOUGH_EVENTS = 300
_ENOUGH_GROUPS = 100
# Repeats steady the score of a small table. They stop at about this much work in all. On 380 rows a
# second one nearly doubled the fitting, and chose no better.
_MOST_REPEATS = 3
_ROWS_OVER_REPEATS = 600
_CELLS_OVER_REPEATS = 300_000
# How many times the usual rows still get folds, or repeats, at each effort.
_PATIENCE = {"quick": 0.3, "normal": 1, "thorough": 5}


@dataclass(frozen=True)
class Holdout:
    """Some of the rows that one split, by its number, holds out."""

    split: int
    rows: Array


@dataclass(frozen=True)
class OuterFold:
    """One run of the whole procedure: choose on `validation`, then score on `test`."""

    test: Holdout
    validation: tuple[Holdout, ...]
    repeat: int = 0


@dataclass(frozen=True, kw_only=True)
class CVPlan:
    """Every fit that an evaluation needs. `validation` serves the choice of the saved model."""

    splits: tuple[Split, ...]
    outer_folds: tuple[OuterFold, ...]
    validation: tuple[Holdout, ...]
    description: str

    @classmethod
    def testing_on(cls, splits: Sequence[Split]) -> CVPlan:
        """Plain cross-validation, in which nothing is chosen."""
        outer_folds = tuple(
            OuterFold(Holdout(number, split.held), validation=())
            for number, split in enumerate(splits)
        )
        return cls(splits=tuple(splits), outer_folds=outer_folds, validation=(), description="")

    @property
    def n_repeats(self) -> int:
        return self.outer_folds[-1].repeat + 1

    @property
    def is_cross_fitted(self) -> bool:
        """Whether each outer fold chooses on the test rows of the others."""
        return len(self.outer_folds[0].validation) > 1

    @property
    def first_tests(self) -> list[Holdout]:
        """The test rows of the first repeat, among which no row occurs twice."""
        return [outer.test for outer in self.outer_folds if outer.repeat == 0]

    def tests_only(self, tests: Sequence[Holdout] | None = None) -> CVPlan:
        """Only the fits behind the outer folds' test rows, or behind other rows in their place."""
        tests = tests or [outer.test for outer in self.outer_folds]
        splits = tuple(Split(self.splits[test.split].train, test.rows) for test in tests)
        outer_folds = tuple(
            OuterFold(Holdout(number, test.rows), validation=(), repeat=outer.repeat)
            for number, (test, outer) in enumerate(zip(tests, self.outer_folds, strict=True))
        )
        return replace(self, splits=splits, outer_folds=outer_folds, validation=())

    def thinned(self, n_rows: int, group: Array, seed: int) -> CVPlan:
        """Each training set cut to so many rows: whole groups, each smaller set in the larger."""
        priority = generator(seed).random(group.max() + 1)[group]

        def thin(split: Split) -> Split:
            first = np.argsort(priority[split.train], kind="stable")[:n_rows]
            return Split(np.sort(split.train[first]), split.held)

        return replace(self, splits=tuple(map(thin, self.splits)))


def make_plan(
    outcome: Outcome,
    task: Task,
    *,
    seed: int,
    time: Array | None = None,
    n_columns: int = 1,
    effort: Effort = "normal",
) -> CVPlan:
    """Three parts for a large table or one in time order; otherwise cross-validation."""
    n_rows = len(outcome)
    n_groups = len(pd.unique(outcome.group))
    if n_groups < 3:
        raise DataError(
            f"The rows fall into only {n_groups} groups, and training, choosing and testing need "
            f"one each. Give {option('group')} a column with more values."
        )
    if time is not None:
        train, validation, test, how = in_time_order(outcome, time)
        return three_parts(train=train, validation=validation, test=test, how=how)

    cells_a_row = n_columns * task.family.n_outputs
    work = n_rows / _PATIENCE[effort]
    is_costly = work > LARGE_TABLE / 3 and work * cells_a_row > _COSTLY_CELLS
    is_large = work > LARGE_TABLE or is_costly
    # A huge table cannot afford folds, however rare its events.
    has_events = n_rows > 10 * LARGE_TABLE or task.events(outcome).sum() >= _ENOUGH_EVENTS
    if is_large and has_events and n_groups >= _ENOUGH_GROUPS:
        part = assign_folds(outcome, task, _N_TWENTIETHS, seed) // _TWENTIETHS_HELD_OUT
        return three_parts(
            train=part >= 2, validation=part == 1, test=part == 0, how="drawn at random"
        )

    affordable_rows = min(_ROWS_OVER_REPEATS, _CELLS_OVER_REPEATS // cells_a_row)
    n_repeats = int(np.clip(affordable_rows // work, 1, _MOST_REPEATS))
    return _cross_fitted(
        outcome, task, n_folds=min(_N_FOLDS, n_groups), n_repeats=n_repeats, seed=seed
    )


def three_parts(
    *, train: Array, validation: Array, test: Array, how: str, n_trained: int | None = None
) -> CVPlan:
    """`n_trained` is for a table in parts, of whose training rows these are only a sample."""
    n_trained = n_trained or int(train.sum())
    choosing = (Holdout(0, np.flatnonzero(validation)),)
    return CVPlan(
        splits=(Split(np.flatnonzero(train), np.flatnonzero(validation | test)),),
        outer_folds=(OuterFold(Holdout(0, np.flatnonzero(test)), choosing),),
        validation=choosing,
        description=f"Models were trained on {n_trained:,} rows, chosen and blended on "
        f"{validation.sum():,} others and scored on a further {test.sum():,}, {how}.",
    )


def _parts_by_time(time: Array) -> Array:
    """0 for the earliest rows, 1 for those that choose, and 2 for the latest."""
    remedy = f"Give {option('time')} a finer column, or leave it out."
    moments, counts = np.unique(time, return_counts=True)
    if len(moments) < 3:
        raise DataError(
            f"The time column has only {len(moments)} distinct values, and training, choosing "
            f"and testing need one each. {remedy}"
        )
    is_large = len(time) > LARGE_TABLE
    share = HELD_OUT_SHARE if is_large else _SMALL_TABLE_SHARE
    share_before = (np.cumsum(counts) - counts) / len(time)
    test_from = 2 + np.argmin(np.abs(share_before[2:] - (1 - share)))
    wanted_before = share_before[test_from] - share
    validation_from = 1 + np.argmin(np.abs(share_before[1:test_from] - wanted_before))
    part = np.searchsorted(moments[[validation_from, test_from]], time, "right")
    if np.bincount(part).min() < _FEWEST_ROWS_IN_A_PART:
        raise DataError(
            f"In time order, under {_FEWEST_ROWS_IN_A_PART} rows are left for training, choosing "
            f"or testing. {remedy}"
        )
    return part


def in_time_order(outcome: Outcome, time: Array) -> tuple[Array, Array, Array, str]:
    """Masks of the rows that train, choose and test, and the words for that split."""
    part = _parts_by_time(time)
    # A group stays in the part where it first appears, and its later rows go unscored.
    is_used = part == pd.Series(part).groupby(outcome.group).transform("min").to_numpy()
    train, validation, test = (is_used & (part == number) for number in range(3))
    if min(train.sum(), validation.sum(), test.sum()) < _FEWEST_ROWS_IN_A_PART:
        raise DataError(
            "Too few late rows belong to groups that are new, so nothing is left to test on. "
            f"Leave out {option('group')} to score later rows of known groups, or leave out "
            f"{option('time')}."
        )
    how = "in time order"
    if n_unscored := np.count_nonzero(~is_used):
        how += (
            f" ({n_unscored:,} later rows share a group or inputs with earlier ones, and went "
            "unscored)"
        )
    return train, validation, test, how


def _cross_fitted(
    outcome: Outcome, task: Task, *, n_folds: int, n_repeats: int, seed: int
) -> CVPlan:
    """One fit for each fold. The choice that a fold tests is made on the others' held-out rows."""
    splits: list[Split] = []
    outer_folds = []
    for repeat in range(n_repeats):
        fold = assign_folds(outcome, task, n_folds, seed * 100 + repeat)
        own_splits = [Split.holding_out(fold == number) for number in range(n_folds)]
        tests = [Holdout(number, each.held) for number, each in enumerate(own_splits, len(splits))]
        splits += own_splits
        for test in tests:
            others = tuple(other for other in tests if other is not test)
            outer_folds.append(OuterFold(test, others, repeat))
    times = f", repeated {n_repeats} times" if n_repeats > 1 else ""
    return CVPlan(
        splits=tuple(splits),
        outer_folds=tuple(outer_folds),
        validation=tuple(outer.test for outer in outer_folds),
        description=f"Scores come from {n_folds}-fold cross-validation{times}. For each fold, "
        "choosing and blending were done anew on the held-out predictions of the others.",
    )
