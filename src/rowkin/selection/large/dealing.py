"""Deal rows to parts by their group, so that no group spans two and every part is a fair sample."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.records import Array
from rowkin.runtime.scratch import Place, Scratch, narrowed
from rowkin.runtime.seeding import uniform_of

# It keeps a row's part apart from every other draw by its key.
_STREAM = (0, 2)

# The arrays of a part as it was read, beside those of the inputs, which go by their indices.
KEY = "key"
ROW = "row"
TIME = "time"


class _Run(NamedTuple):
    """The records of some consecutive rows, sorted by part, and where each part starts."""

    place: Place
    starts: Array


class Dealer:
    """Takes rows in their order, and then gives them back part by part."""

    def __init__(self, n_parts: int) -> None:
        self._n_parts = n_parts
        self._scratch = Scratch()
        self._runs: list[_Run] = []
        self._dtypes: dict[int | str, np.dtype] = {}

    def add(self, arrays: Mapping[int | str, Array]) -> None:
        self._dtypes = {name: each.dtype for name, each in arrays.items()}
        part = (uniform_of(arrays[KEY], *_STREAM) * self._n_parts).astype(np.int32)
        order = np.argsort(narrowed(part), kind="stable")
        columns = [narrowed(each)[order] for each in arrays.values()]
        records = np.asarray(np.rec.fromarrays(columns))
        starts = np.append(0, np.cumsum(np.bincount(part, minlength=self._n_parts)))
        self._runs.append(_Run(self._scratch.put(records), starts))

    def parts(self) -> Iterator[dict[int | str, Array]]:
        """Those that have any row, each with its `group` numbers."""
        for number in range(self._n_parts):
            pieces = [
                self._scratch.read(run.place, *run.starts[number : number + 2].tolist())
                for run in self._runs
            ]
            arrays = {
                name: np.concatenate([piece[f"f{field}"] for piece in pieces], dtype=dtype)
                for field, (name, dtype) in enumerate(self._dtypes.items())
            }
            if len(arrays[KEY]):
                yield arrays | {"group": pd.factorize(arrays[KEY])[0]}

    def close(self) -> None:
        self._scratch.close()
