"""A sum of decision trees, as flat arrays."""

import numpy as np

from rowkin.predictors.base import Predictor
from rowkin.prepare.features import level_codes
from rowkin.records import Array, Record


class Binning(Record, frozen=True):
    """How a feature becomes a bin: by its thresholds or, with `levels`, by its category.

    The last bin is for gaps and for categories that no split names.
    """

    index: int
    thresholds: Array
    levels: int = 0

    @property
    def size(self) -> int:
        return self.levels + 1 if self.levels else len(self.thresholds) + 2

    def bins(self, column: Array) -> Array:
        if self.levels:
            return level_codes(np.abs(column), self.levels)
        return np.searchsorted(self.thresholds, column) + np.isnan(column)


class Trees(Predictor, frozen=True):
    """Nodes are numbered with every split before any leaf, and a parent before its children.

    A row in bin b of `binnings[feature[s]]` moves from split s to the child
    `children[s, turns[start[s] + b]]`. One lookup thus serves numbers, categories and gaps, with no
    branch to mispredict. `cover` is the number of training rows in each leaf.
    """

    binnings: tuple[Binning, ...]
    roots: Array
    outputs: Array
    feature: Array
    start: Array
    children: Array
    turns: Array
    value: Array
    cover: Array

    def __post_init__(self) -> None:
        # The kernels check no bounds, and a model file may come from anywhere.
        splits, nodes = len(self.feature), len(self.feature) + len(self.value)
        indices = (self.roots, self.outputs, self.feature, self.start, self.children)
        sizes = np.array([binning.size for binning in self.binnings], np.int64)
        if not (
            all(array.dtype == np.uint32 for array in indices)
            and self.turns.dtype == np.uint8
            and self.turns.ndim == 1
            and self.value.dtype == self.cover.dtype == float
            and self.start.shape == self.feature.shape == (splits,)
            and self.children.shape == (splits, 2)
            and self.outputs.shape == self.roots.shape == (len(self.roots),)
            and self.cover.shape == self.value.shape == (nodes - splits,)
            and all(each.levels >= 0 and each.thresholds.ndim == 1 for each in self.binnings)
            and self.base.ndim == 1
            and self.base.dtype == float
            and (self.feature < len(sizes)).all()
            and (self.start + sizes[self.feature] <= len(self.turns)).all()
            and (self.turns <= 1).all()
            and (self.outputs < len(self.base)).all()
            and (self.children > np.arange(splits)[:, None]).all()
            and np.array_equal(np.sort(np.append(self.roots, self.children)), np.arange(nodes))
        ):
            raise ValueError("the arrays do not form trees")

    def bins(self, values: Array) -> Array:
        bins = np.empty((len(values), len(self.binnings)), np.uint32)
        for column, binning in enumerate(self.binnings):
            bins[:, column] = binning.bins(values[:, binning.index])
        return bins

    def output(self, values: Array) -> Array:
        from rowkin.predictors.walking import add_leaves

        linear_predictor = np.tile(self.base, (len(values), 1))
        structure = (self.feature, self.start, self.children, self.turns)
        add_leaves(
            self.bins(values), self.roots, self.outputs, *structure, self.value, linear_predictor
        )
        return linear_predictor
