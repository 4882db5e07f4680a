"""A rating table while it is being fitted, before its cells are merged."""

from dataclasses import dataclass, field
from functools import cached_property

from rowkin.models.rating.cells import Locator
from rowkin.models.rating.priors import Prior, band_kernels
from rowkin.predictors.tables import Axis
from rowkin.records import Array

# One parameter's worth of log likelihood, as in Akaike's criterion: that of the prior's variance.
_LEAST_GAIN = 1.0


@dataclass(kw_only=True)
class FineTable:
    """A table with a cell for each level or narrow band, or for each square of a pair's grid.

    The last cell of a single feature is for missing values, or for other categories.

    Attributes
    ----------
    cells, counts
        The cell of each training row, and the number of rows in each cell.
    values, precision
        Each cell's term of the linear predictor, and how precisely its rows alone determine it.
        They have a column for each output.
    centres
        Where the bands lie, if they are to be smoothed.
    direction
        1 or -1 for a monotone table.
    is_fixed
        Whether its cells are given, so that it is never dropped or merged.
    is_control
        Whether it is there to keep the other tables true, and so is hardly shrunk.
    prior_mean
        What its cells are shrunk towards, beside their constant.
    least_gain
        The `gain` that it must exceed to be used.
    priors
        One for each output.
    """

    axes: tuple[Axis, ...]
    cells: Locator
    counts: Array
    values: Array
    precision: Array = field(init=False)
    centres: Array | None = None
    direction: int = 0
    is_fixed: bool = False
    is_control: bool = False
    prior_mean: Array | float = 0.0
    least_gain: float = _LEAST_GAIN
    priors: list[Prior] = field(default_factory=list)

    @property
    def n_cells(self) -> int:
        return len(self.values)

    @property
    def is_pair(self) -> bool:
        return len(self.axes) == 2

    @property
    def feature_index(self) -> int:
        """That of a single feature."""
        return self.axes[0].index

    @property
    def feature_indices(self) -> tuple[int, ...]:
        return tuple(axis.index for axis in self.axes)

    @cached_property
    def kernels(self) -> Array | None:
        """The prior covariances to choose from, if its cells are bands to be smoothed."""
        return None if self.centres is None else band_kernels(self.centres)

    @property
    def gain(self) -> float:
        """Its log marginal likelihood over that of a constant."""
        return sum(prior.gain for prior in self.priors)

    @property
    def is_used(self) -> bool:
        return self.is_fixed or self.gain > self.least_gain
