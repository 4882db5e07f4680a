"""Hashes by which a saved model recognises its training rows, without holding them."""

from itertools import chain

import numpy as np
import pandas as pd

from rowkin.prepare.encoding import Encoder
from rowkin.problem.problem import entity_keys
from rowkin.records import Array, Record
from rowkin.scoring.groups import value_hashes

_DROPPED_BITS = np.uint64(20)


class HashSet(Record, frozen=True):
    """The steps between sorted 44-bit hashes, which compress well."""

    steps: Array

    @classmethod
    def of(cls, hashes: Array) -> "HashSet":
        return cls(np.diff(np.unique(hashes[hashes > 0] >> _DROPPED_BITS), prepend=np.uint64(0)))

    def holds(self, hashes: Array) -> Array:
        return pd.Series(hashes >> _DROPPED_BITS).isin(np.cumsum(self.steps)).to_numpy()


def id_hashes(cells: pd.Series) -> Array:
    """Zero for an empty id."""
    keys = entity_keys(cells)
    hashes = pd.util.hash_array(keys.distinct.to_numpy(object), categorize=False)
    return np.append(hashes, np.uint64(0))[keys.codes]


def content_hashes(encoder: Encoder, frame: pd.DataFrame, y: Array, exposure: Array) -> Array:
    features = (each for coder in encoder.coders for each in coder.encode(frame[coder.column]))
    return value_hashes(chain(features, (y, exposure)))
