"""A sum of decision trees, as flat arrays."""

import numpy as np

from rowkin.predictors.base import Predictor
from rowkin.prepare.features import level_codes
from rowkin.records import Array, Record


class Binning(Record, frozen=True):
    """How a feature becomes a bin: by its thresholds or, with `levels`, by its category.

    The last bin is for missing values, and for levels that no split names.
    """

    index: int
    thresholds: Array
    levels: int = 0

    @property
    def size(self) -> int:
        return self.levels + 1 if self.levels else len(self.thresholds) + 2

    def bins(self, column: Array) -> Array:
        if self.levels:
            # The kernels check no bounds, so a negative code must not become a bin.
            return level_codes(np.abs(column), self.levels)
        # NaN sorts after every threshold, and then moves one bin further.
        return np.searchsorted(self.thresholds, column) + np.isnan(column)


class Trees(Predictor, frozen=True):
    """Nodes are numbered with every split before any leaf, and a parent before its children.

    A row in bin b of `binnings[feature[s]]` moves from split s to the child
    `children[s, turns[start[s] + b]]`. One lookup thus serves numbers, categories and missing
    values, with no branch to mispredict.

    Attributes
    ----------
    roots, outputs
        For each tree: its first node, and the column of the linear predictor to which it adds.
    feature, start, children
        For each split: its binning, where its turns begin, and its left and right child.
    turns
        0 for left and 1 for right.
    value, cover
        For each leaf: what it adds, and its number of training rows.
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
        if not (self._has_dtypes() and self._has_shapes() and self._is_in_bounds()):
            raise ValueError("the arrays do not form trees")

    def _has_dtypes(self) -> bool:
        indices = (self.roots, self.outputs, self.feature, self.start, self.children)
        return (
            all(array.dtype == np.uint32 for array in indices)
            and all(array.dtype == float for array in (self.base, self.value, self.cover))
            and self.turns.dtype == np.uint8
        )

    def _has_shapes(self) -> bool:
        n_splits = len(self.feature)
        return (
            self.base.ndim == self.turns.ndim == 1
            and self.start.shape == self.feature.shape == (n_splits,)
            and self.children.shape == (n_splits, 2)
            and self.outputs.shape == self.roots.shape == (len(self.roots),)
            and self.cover.shape == self.value.shape == (len(self.value),)
            and all(each.levels >= 0 and each.thresholds.ndim == 1 for each in self.binnings)
        )

    def _is_in_bounds(self) -> bool:
        """Whether every lookup stays inside its array, and every descent ends at a leaf."""
        n_splits = len(self.feature)
        every_node = np.arange(n_splits + len(self.value))
        reached = np.sort(np.append(self.roots, self.children))
        n_bins = np.array([binning.size for binning in self.binnings], np.int64)
        return bool(
            (self.feature < len(n_bins)).all()
            and (self.start + n_bins[self.feature] <= len(self.turns)).all()
            and (self.turns <= 1).all()
            and (self.outputs < len(self.base)).all()
            and (self.children > np.arange(n_splits)[:, None]).all()
            and np.array_equal(reached, every_node)
        )

    def bins(self, values: Array) -> Array:
        """Each row's bin under each of the `binnings`."""
        bins = np.empty((len(values), len(self.binnings)), np.uint32)
        for column, binning in enumerate(self.binnings):
            bins[:, column] = binning.bins(values[:, binning.index])
        return bins

    def output(self, values: Array) -> Array:
        return self.output_of_bins(self.bins(values))

    def output_of_bins(self, bins: Array) -> Array:
        from rowkin.predictors.traversal import add_leaves

        linear_predictor = np.tile(self.base, (len(bins), 1))
        add_leaves(
            bins=bins,
            roots=self.roots,
            outputs=self.outputs,
            feature=self.feature,
            start=self.start,
            children=self.children,
            turns=self.turns,
            value=self.value,
            linear_predictor=linear_predictor,
        )
        return linear_predictor
