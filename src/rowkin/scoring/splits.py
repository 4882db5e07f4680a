"""Stratified splits that keep groups whole."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.tasks import Task

# From this many rows, one held-out part is enough to choose or to score on.
LARGE_TABLE = 10_000
# A group's size has fewer binary digits than this.
_SIZE_CLASSES = 64


@dataclass(frozen=True)
class Split:
    """The rows of one fit, and the rows, in rising order, that it then predicts."""

    train: Array
    held: Array

    @classmethod
    def of_all(cls, n_rows: int) -> Split:
        """A fit on every row."""
        return cls(np.arange(n_rows), np.arange(0))

    @classmethod
    def holding_out(cls, is_held_out: Array) -> Split:
        return cls(np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out))


def assign_folds(outcome: Outcome, task: Task, n_folds: int, seed: int) -> Array:
    """Deal whole groups to folds, so that each fold gets its share of each of the task's strata."""
    random = generator(seed)
    group = pd.factorize(outcome.group)[0]
    size = np.bincount(group)
    # Within a stratum, groups of like size are dealt in turn, which evens out the folds' rows.
    key = task.strata(outcome, group, n_folds) * _SIZE_CLASSES + np.log2(size).astype(int)
    shuffled = random.permutation(len(size))
    order = shuffled[np.argsort(key[shuffled], kind="stable")]
    fold = np.empty(len(size), np.int8)
    fold[order] = random.permutation(n_folds)[np.arange(len(size)) % n_folds]
    return fold[group]


def holdouts(
    outcome: Outcome, task: Task, *, n_splits: int, n_folds: int, seed: int
) -> list[Split]:
    """Up to `n_splits` splits, each holding out another fold. None if the groups are too few."""
    fold = assign_folds(outcome, task, n_folds, seed)
    present = np.flatnonzero(np.bincount(fold))
    if len(present) < 2:
        return []
    return [Split.holding_out(fold == number) for number in present[:n_splits]]
