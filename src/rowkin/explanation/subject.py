"""A model to explain, whoever made it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rowkin.errors import OptionError
from rowkin.families import Classes, Family, Gaussian, Poisson, contrast
from rowkin.predictors.fitted import Fitted
from rowkin.prepare.background import BACKGROUND_ROWS
from rowkin.prepare.encoding import Encoder
from rowkin.records import Array
from rowkin.runtime.seeding import generator

_LINKS = {"identity": Gaussian(), "log": Poisson(), "logit": Classes(2)}


@dataclass(frozen=True)
class Subject:
    """`linear_predictor` takes a matrix of features. `player` gives each feature's column.

    `fitted` is there for rowkin's own models, whose structure allows quicker methods. The
    contributions of a Bayes classifier start from its `prior` link.
    """

    columns: Sequence[str]
    player: Array
    encode: Callable[[pd.DataFrame], Array]
    linear_predictor: Callable[[Array], Array]
    family: Family
    background: Array
    classes: Sequence[str] = ()
    fitted: Fitted | None = None
    prior: Array | None = None

    @classmethod
    def own(
        cls,
        encoder: Encoder,
        fitted: Fitted,
        family: Family,
        background: Array,
        classes: Sequence[Any],
    ) -> "Subject":
        sizes, projection = [len(coder.features()) for coder in encoder.coders], encoder.projection
        return cls(
            [coder.column for coder in encoder.coders],
            np.repeat(np.arange(len(sizes)), sizes),
            encoder.unprojected.values,
            (lambda values: fitted.linear_predictor(projection.apply(values)))
            if projection
            else fitted.linear_predictor,
            family,
            background,
            [str(each) for each in classes],
            None if projection else fitted,
            contrast(np.log(fitted.evidence.priors)) if fitted.evidence else None,
        )

    @classmethod
    def outside(
        cls,
        model: Any,
        cells: pd.DataFrame,
        background: pd.DataFrame,
        link: str | None,
        labels: pd.Index | None,
    ) -> "Subject":
        """The model gets frames with these column `labels`, or arrays if there are none."""
        predict = getattr(model, "predict_proba", None) or getattr(model, "predict", model)
        if not callable(predict) or link not in (None, *_LINKS):
            raise OptionError(
                "Give a model file, a study, a fitted estimator or a function, and a link of "
                "identity, log or logit."
            )
        rows = generator(0).permutation(len(background))[:BACKGROUND_ROWS]
        background = background.iloc[np.sort(rows)]
        # A feature is a position among a column's own values, so the model sees their own types.
        known = [pd.concat([cells[name], background[name]]).drop_duplicates() for name in cells]
        known = [
            each.sort_values(
                key=lambda values: values if values.dtype.kind in "iufM" else values.astype("str")
            )
            for each in known
        ]

        def encode(frame: pd.DataFrame) -> Array:
            return np.column_stack(
                [pd.Index(each).get_indexer(frame[each.name]) for each in known]
            ).astype(float)

        def output(values: Array) -> Array:
            taken = {
                each.name: each.array.take(codes)
                for each, codes in zip(known, values.T.astype(np.intp), strict=True)
            }
            frame = pd.DataFrame(taken)
            given = frame.to_numpy() if labels is None else frame.set_axis(labels, axis=1)
            return np.asarray(predict(given), float).reshape(len(values), -1)

        width = output(encode(background)).shape[1]
        family = Classes(width) if width > 1 else _LINKS[link or "identity"]
        classes = getattr(model, "classes_", range(max(width, 2) * isinstance(family, Classes)))
        return cls(
            list(cells),
            np.arange(cells.shape[1]),
            encode,
            lambda values: family.link(output(values)[:, -family.n_outputs :]),
            family,
            encode(background),
            [str(each) for each in classes],
        )

    @property
    def cost(self) -> float:
        """About how much a row costs to predict, in features. Trees grow with the classes."""
        return len(self.player) + 5 * self.family.n_outputs

    def mean_link(self, values: Array) -> Array:
        """The link without its shape."""
        return self.linear_predictor(values)[:, : self.family.n_outputs]

    def with_players(self, values: Array, donors: Array, *players: int) -> Array:
        """Rows that take some columns from their donors."""
        return np.where(np.isin(self.player, players), donors, values)
