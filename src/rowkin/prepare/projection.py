"""Principal components of standardised numbers and one-hot categories."""

import numpy as np
import pandas as pd

from rowkin.errors import require
from rowkin.prepare.design import Design
from rowkin.prepare.features import EMPTY, Feature, Features
from rowkin.records import Array, Record

_MOST_CELLS = 20_000_000


class Projection(Record, frozen=True):
    """`explained` is each component's share of the variance."""

    design: Design
    centre: Array
    components: Array
    explained: Array

    @classmethod
    def learn(cls, features: Features, count: int) -> "Projection":
        """Of fewer components than asked, if the rows or columns allow no more."""
        from sklearn.decomposition import PCA

        design = Design.learn(features, np.ones(len(features)))
        require(
            1 <= count <= design.width,
            f"The number of components must be from 1 to {design.width:,}, not {count}.",
        )
        matrix = design.dense(features.values[:: len(features) * design.width // _MOST_CELLS + 1])
        with np.errstate(invalid="ignore"):
            found = PCA(min(count, len(matrix)), random_state=0).fit(matrix)
        return cls(
            design, found.mean_, found.components_, np.nan_to_num(found.explained_variance_ratio_)
        )

    @property
    def info(self) -> tuple[Feature, ...]:
        return tuple(
            Feature(name := f"component {number + 1}", name)
            for number in range(len(self.components))
        )

    def apply(self, values: Array) -> Array:
        # The design divides numbers by two standard deviations.
        return 2 * (self.design.dense(values) - self.centre) @ self.components.T

    def loadings(self, inputs: tuple[Feature, ...]) -> pd.DataFrame:
        """A column for each component, and a row for each number and level."""
        names: list[str] = []
        for feature, term in zip(inputs, self.design.terms, strict=True):
            levels = [f"{feature.name} = {level}" for level in (*(feature.levels or ()), EMPTY)]
            names += ([feature.name] * (feature.levels is None) + levels)[: term.width]
        return pd.DataFrame(
            self.components.T, pd.Index(names, name="input"), [each.name for each in self.info]
        )

    def described(self, inputs: tuple[Feature, ...]) -> pd.DataFrame:
        """Each component's share of the variance, and its five largest loadings in words."""
        words = {
            name: ", ".join(
                f"{column.iloc[at]:+.2f} {column.index[at]}"
                for at in np.argsort(-column.abs().to_numpy())[:5]
            )
            for name, column in self.loadings(inputs).items()
        }
        return pd.DataFrame(
            {
                "component": list(words),
                "variance": self.explained,
                "largest loadings": list(words.values()),
            }
        )
