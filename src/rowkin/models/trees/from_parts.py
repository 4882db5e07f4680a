"""LightGBM's data set, binned a part at a time, so that a cell takes a byte and not eight."""

from typing import Any, NamedTuple

import numpy as np

from rowkin.models.trees.inputs import binned_dataset, without_late_levels
from rowkin.models.trees.library import lightgbm
from rowkin.models.trees.target_statistics import CodedFeatures
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.runtime import limits
from rowkin.runtime.seeding import uniform_of
from rowkin.scoring.splits import Split

# LightGBM holds the bins, with each row's label, weight, scores and derivatives. It holds all
# but the last again for the rows that train while others are held out.
_BYTES_A_FEATURE = 2
_BYTES_A_ROW = 50
_BYTES_AN_OUTPUT = 40
_SHARE_OF_FREE_MEMORY = 0.7
# A tenth of the rows place the stopping round, but more than these would place it no better.
_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 1_000_000
# It keeps this draw apart from every other with the same seed.
_STREAM = 4


class Binned(NamedTuple):
    dataset: Any
    n_rows: int
    split: Split


class _Draw(NamedTuple):
    """The groups that are taken, which are a `share` of all."""

    seed: int
    share: float

    def of_rows(self, part: Part) -> Array:
        """A number from 0 to 1 for each row's group, which is below 1 if it is taken."""
        first_rows = np.unique(part.outcome.group, return_index=True)[1]
        by_group = uniform_of(part.position[first_rows], self.seed, _STREAM)
        return by_group[part.outcome.group] / self.share

    def labels(self, part: Part, held_share: float) -> tuple[int, Array, Array, Array]:
        draw = self.of_rows(part)
        outcome = part.outcome.take(draw < 1)
        rate = (outcome.y / outcome.exposure).astype(np.float32)
        is_held = draw[draw < 1] < held_share
        return part.shelf.number, rate, outcome.volume.astype(np.float32), is_held

    def values(self, part: Part, categorical: Array) -> Array:
        values = part.values if self.share == 1 else part.values[self.of_rows(part) < 1]
        return without_late_levels(values, categorical)


class _PartValues(lightgbm.Sequence):
    """LightGBM asks for all of a part's rows at once."""

    def __init__(self, rows: Rows, number: int, n_rows: int, draw: _Draw) -> None:
        self._rows = rows
        self._number = number
        self._draw = draw
        self.batch_size = n_rows

    def __len__(self) -> int:
        return self.batch_size

    def __getitem__(self, wanted: Any) -> Array:
        categorical = self._rows.features.categorical
        return self._rows.of_part(self._number, self._draw.values, categorical)[wanted]


def binned_in_parts(rows: Rows, n_outputs: int, options: dict[str, Any], seed: int) -> Binned:
    """The sample sets the bins. Where memory is short, only a half or a quarter... are taken."""
    bytes_a_row = _BYTES_A_FEATURE * len(rows.info) + _BYTES_A_ROW + _BYTES_AN_OUTPUT * n_outputs
    affordable = _SHARE_OF_FREE_MEMORY * limits.free_bytes() / bytes_a_row / len(rows)
    draw = _Draw(seed, share=float(min(2 ** np.floor(np.log2(affordable)), 1)))
    held_share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / (draw.share * len(rows)))
    numbers, rates, volumes, is_held = zip(*rows.map(draw.labels, held_share), strict=True)
    sizes = zip(numbers, map(len, rates), strict=True)
    sample = CodedFeatures.unchanged(rows.features)
    blank = np.ones(len(sample.values))
    reference = binned_dataset(sample, label=blank, weight=blank, options=options)
    dataset = lightgbm.Dataset(
        [_PartValues(rows, number, size, draw) for number, size in sizes if size],
        label=np.concatenate(rates),
        weight=np.concatenate(volumes),
        reference=reference,
        categorical_feature=np.flatnonzero(sample.categorical).tolist(),
        params=options,
    )
    held = np.concatenate(is_held)
    split = Split(*(np.flatnonzero(each).astype(np.int32) for each in (~held, held)))
    return Binned(dataset.construct(), len(held), split)
