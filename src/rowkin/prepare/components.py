"""Principal components of any table, as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import TransformerMixin

from rowkin.prepare.encoding import Encoder
from rowkin.prepare.projection import Projection
from rowkin.prepare.step import Step
from rowkin.records import Array


@dataclass(kw_only=True, repr=False, eq=False)
class Components(TransformerMixin, Step):
    """The first `k` principal components of standardised numbers and one-hot categories.

    Parameters
    ----------
    k
        How many components to give.

    Attributes
    ----------
    loadings_
        A column for each component, and a row for each number and level.
    description_
        Each component's share of the variance, and its largest loadings in words.

    Examples
    --------
    >>> components = Components(k=1).fit([[1, 2], [2, 4], [4, 8]])
    >>> components.loadings_["component 1"].round(2).tolist()
    [0.71, 0.71]
    """

    k: int = 2

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X
            The training rows: a frame as it is, an array or a sparse matrix.
        y
            Not used.

        Returns
        -------
        self
        """
        _, frame = self._learn_schema(X)
        self.encoder_ = Encoder.learn(self.schema_, frame)
        self.projection_ = Projection.learn(self.encoder_.encode(frame), self.k)
        self.loadings_ = self.projection_.loadings(self.encoder_.info)
        self.description_ = self.projection_.described(self.encoder_.info)
        return self

    def transform(self, X: Any) -> Any:
        """Project rows onto the components.

        Parameters
        ----------
        X
            Rows with the columns of `fit`.

        Returns
        -------
        ndarray
            A column for each component. `set_output` can make it a frame.
        """
        table = self._later_table(X)
        return self.projection_.apply(self.encoder_.values(self.schema_.apply(table)))

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """The names of the components: "component 1", and so on.

        Parameters
        ----------
        input_features
            Names for the columns of `fit`, which are only checked.

        Returns
        -------
        ndarray of str
        """
        self._input_names(input_features)
        return self.loadings_.columns.to_numpy(object)
