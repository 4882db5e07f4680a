"""Hashes by which a saved model recognises its training rows, without holding them."""

from itertools import chain

import numpy as np
import pandas as pd

from rowkin.data.ids import entity_keys
from rowkin.outcome import Outcome
from rowkin.prepare.encoding import Encoder
from rowkin.records import Array, Record
from rowkin.scoring.groups import value_hashes

# With 44 bits left, a new row passes for one of a million training rows once in 17 million.
_DROPPED_BITS = np.uint64(20)


class HashSet(Record, frozen=True):
    """The steps between sorted hashes, which compress better than the hashes."""

    steps: Array

    @classmethod
    def of(cls, hashes: Array) -> "HashSet":
        kept = np.unique(hashes[hashes > 0] >> _DROPPED_BITS)
        return cls(np.diff(kept, prepend=np.uint64(0)))

    def holds(self, hashes: Array) -> Array:
        return pd.Series(hashes >> _DROPPED_BITS).isin(np.cumsum(self.steps)).to_numpy()


class Fingerprints(Record, frozen=True):
    """Of each training row's content, target included, and of its id if it had one."""

    rows: HashSet
    ids: HashSet | None = None

    @property
    def are_whole(self) -> bool:
        sets = filter(None, (self.rows, self.ids))
        return all(each.steps.ndim == 1 and each.steps.dtype == np.uint64 for each in sets)


def id_hashes(cells: pd.Series) -> Array:
    """Zero for an empty id."""
    keys = entity_keys(cells)
    hashes = pd.util.hash_array(keys.distinct.to_numpy(object), categorize=False)
    return np.append(hashes, np.uint64(0))[keys.codes]


def content_hashes(encoder: Encoder, frame: pd.DataFrame, outcome: Outcome) -> Array:
    features = (each for coder in encoder.coders for each in coder.encode(frame[coder.column]))
    return value_hashes(chain(features, (outcome.y, outcome.exposure)))
