"""The labels that one fold may see, in the form that every source of a label column reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowkin.records import Array


@dataclass(frozen=True, kw_only=True)
class VisibleLabels:
    """Some nodes' labels, as deviations from the `overall_mean` of each output.

    Attributes
    ----------
    signal
        A row for each node: its volume times each deviation, and last that volume, which is zero
        where no label is visible. So any sum of its rows holds both parts of a weighted mean.
    labelled_share
        The share of the nodes that have a label, visible or not.
    """

    signal: Array
    overall_mean: Array
    labelled_share: float

    @property
    def volume(self) -> Array:
        return self.signal[:, -1]

    @property
    def weighted_deviations(self) -> Array:
        return self.signal[:, :-1]

    @cached_property
    def nodes(self) -> Array:
        return np.flatnonzero(self.volume)

    @cached_property
    def deviations(self) -> Array:
        """A row for each node, of zeros where no label is visible."""
        return self.weighted_deviations / np.where(self.volume > 0, self.volume, 1)[:, None]


def shrunk_mean(summed_signal: Array, prior_volume: float | np.floating) -> Array:
    """The mean deviation, as if so much further volume had been average."""
    return summed_signal[:, :-1] / (summed_signal[:, -1:] + prior_volume)
