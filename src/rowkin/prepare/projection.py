"""Principal components of standardised numbers and one-hot categories."""

from typing import Self

import numpy as np
import pandas as pd

from rowkin.errors import require
from rowkin.prepare.design import Design
from rowkin.prepare.features import EMPTY, Feature, Features
from rowkin.prepare.warning_filters import kept_warning_filters
from rowkin.records import Array, Record

# Rows are thinned to this many cells, 160 MB, since the decomposition needs them dense.
_MOST_CELLS = 20_000_000
# The design divides numbers by two standard deviations, and components are in units of one.
DESIGN_SCALE = 2
# As many as fit in a cell of a report's table.
_LOADINGS_NAMED = 5


class Projection(Record, frozen=True):
    """The leading components of a design. `explained` is each one's share of the variance."""

    design: Design
    centre: Array
    components: Array
    explained: Array

    @classmethod
    def learn(cls, features: Features, count: int) -> Self:
        """Of fewer components than asked, if the rows allow no more."""
        from sklearn.decomposition import PCA

        design = Design.learn(features, np.ones(len(features)))
        require(
            1 <= count <= design.width,
            f"The number of components must be from 1 to {design.width:,}, not {count}.",
        )
        stride = len(features) * design.width // _MOST_CELLS + 1
        matrix = design.dense(features.values[::stride])
        # Constant columns have no variance to take shares of.
        with kept_warning_filters(), np.errstate(invalid="ignore"):
            pca = PCA(min(count, len(matrix)), random_state=0).fit(matrix)
        return cls(
            design=design,
            centre=pca.mean_,
            components=pca.components_,
            explained=np.nan_to_num(pca.explained_variance_ratio_),
        )

    @property
    def names(self) -> list[str]:
        return [f"component {index + 1}" for index in range(len(self.components))]

    @property
    def info(self) -> tuple[Feature, ...]:
        return tuple(Feature(name, name) for name in self.names)

    def apply(self, values: Array) -> Array:
        centred = DESIGN_SCALE * (self.design.dense(values) - self.centre)
        return centred @ self.components.T

    def loadings(self, inputs: tuple[Feature, ...]) -> pd.DataFrame:
        """A column for each component, and a row for each number and level."""
        labels: list[str] = []
        for feature, term in zip(inputs, self.design.terms, strict=True):
            # The last label, for missing values, has a column only if training had some.
            labels += _design_labels(feature)[: term.width]
        index = pd.Index(labels, name="input")
        return pd.DataFrame(self.components.T, index=index, columns=self.names)

    def described(self, inputs: tuple[Feature, ...]) -> pd.DataFrame:
        """Each component's share of the variance, and its largest loadings in words."""
        largest = [_largest_in_words(column) for _, column in self.loadings(inputs).items()]
        return pd.DataFrame(
            {"component": self.names, "variance": self.explained, "largest loadings": largest}
        )


def _design_labels(feature: Feature) -> list[str]:
    if feature.levels is None:
        return [feature.name, f"{feature.name} = {EMPTY}"]
    return [f"{feature.name} = {level}" for level in (*feature.levels, EMPTY)]


def _largest_in_words(loadings: pd.Series) -> str:
    largest_first = np.argsort(-loadings.abs().to_numpy())
    largest = loadings.iloc[largest_first[:_LOADINGS_NAMED]]
    return ", ".join(f"{loading:+.2f} {label}" for label, loading in largest.items())
