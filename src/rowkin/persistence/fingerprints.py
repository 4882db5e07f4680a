"""Hashes by which a saved model recognises its training rows, without holding them."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from rowkin.data.ids import id_hashes
from rowkin.outcome import Outcome
from rowkin.prepare.encoding import Encoder
from rowkin.problem.problem import Problem
from rowkin.records import Array, Record
from rowkin.scoring.groups import value_hashes

# With 44 bits left, a new row passes for one of a million training rows once in 17 million.
_DROPPED_BITS = np.uint64(20)
# Any large odd number serves. Files hold the hashes, so it may not change.
_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)


class HashSet(Record, frozen=True):
    """The steps between sorted hashes, which compress better than the hashes."""

    steps: Array

    @classmethod
    def of(cls, hashes: Array) -> HashSet:
        kept = np.sort(hashes[hashes > 0] >> _DROPPED_BITS)
        steps = np.diff(kept, prepend=np.uint64(0))
        return cls(steps[steps > 0])

    def holds(self, hashes: Array) -> Array:
        return pd.Series(hashes >> _DROPPED_BITS).isin(np.cumsum(self.steps)).to_numpy()


class Tally(Record, frozen=True):
    """The training rows by some key, without and with their targets. Both sets are `numbered`.

    `twin_share` is the share of the rows whose key another row has too.
    """

    keys: HashSet
    rows: HashSet
    twin_share: float

    @classmethod
    def of(cls, keys: Array, y: Array) -> Tally:
        return cls(
            keys=HashSet.of(numbered(keys)),
            rows=HashSet.of(numbered(with_target(keys, y))),
            twin_share=twin_share(keys),
        )


class Fingerprints(Record, frozen=True):
    """What tells a training row from a new one.

    Attributes
    ----------
    rows
        Only in older files, which have no tallies: the `content_hashes`.
    ids, groups
        Of the columns that had those roles.
    by_inputs, by_id
        Keyed by the inputs and the exposure, and by those and the id.
    latest_time
        The greatest value of the time column.
    """

    rows: HashSet | None = None
    ids: HashSet | None = None
    groups: HashSet | None = None
    by_inputs: Tally | None = None
    by_id: Tally | None = None
    latest_time: float | None = None

    @classmethod
    def of(cls, problem: Problem, encoder: Encoder) -> Fingerprints:
        def hashed(name: str | None) -> Array | None:
            # Row labels start afresh in every file, so they cannot tell a training row.
            if name is None or name in problem.table.row_labels:
                return None
            return id_hashes(problem.cells(name))

        ids = hashed(problem.roles.id)
        groups = hashed(problem.roles.group)
        inputs = input_hashes(encoder, problem.frame, problem.outcome)
        y = problem.outcome.y
        return cls(
            ids=None if ids is None else HashSet.of(ids),
            groups=None if groups is None else HashSet.of(groups),
            by_inputs=Tally.of(inputs, y),
            by_id=None if ids is None else Tally.of(joined(inputs, ids), y),
            latest_time=None if problem.time is None else float(problem.time.max()),
        )

    @property
    def are_whole(self) -> bool:
        sets = [self.rows, self.ids, self.groups]
        for tally in filter(None, (self.by_inputs, self.by_id)):
            sets += [tally.keys, tally.rows]
        steps = [each.steps for each in sets if each]
        knows_rows = bool(self.rows or self.by_inputs)
        return knows_rows and all(each.ndim == 1 and each.dtype == np.uint64 for each in steps)


def features_of(encoder: Encoder, frame: pd.DataFrame) -> Iterator[Array]:
    return (each for coder in encoder.coders for each in coder.encode(frame[coder.column]))


def input_hashes(encoder: Encoder, frame: pd.DataFrame, outcome: Outcome) -> Array:
    return value_hashes(chain(features_of(encoder, frame), [outcome.exposure]))


def content_hashes(features: list[Array], y: Array, exposure: Array) -> Array:
    """As older files hashed a whole row."""
    return value_hashes([*features, y, exposure])


def joined(first: Array, second: Array) -> Array:
    """One hash of two."""
    return first * _MULTIPLIER + second


def with_target(keys: Array, y: Array) -> Array:
    return joined(keys, value_hashes([y]))


def numbered(hashes: Array) -> Array:
    """Give the second, third... occurrence of a hash one of its own, so that a set can count."""
    series = pd.Series(hashes)
    if series.is_unique:
        return hashes
    occurrence = series.groupby(hashes, sort=False).cumcount().to_numpy(np.uint64)
    return hashes + occurrence * _MULTIPLIER


def twin_share(keys: Array) -> float:
    """By leaving each row out in turn, this is also the chance that a new row has a twin."""
    return float(pd.Series(keys).duplicated(keep=False).mean())
