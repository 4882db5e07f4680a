"""A model to explain, whoever made it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rowkin.errors import listing, require
from rowkin.families import Family, Gaussian, Poisson, contrast
from rowkin.predictors.base import Predictor
from rowkin.predictors.fitted import Bag, FittedModel
from rowkin.prepare.adapter import SklearnAdapter
from rowkin.prepare.background import BACKGROUND_ROWS
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.spelling import option
from rowkin.tasks import Classification, Count, Regression, Task

# For an outside model of one output, the task that has each link.
_TASK_OF_LINK = {
    "identity": Regression(Gaussian()),
    "log": Count(Poisson()),
    "logit": Classification.of([0, 1]),
}
# Trees grow with the outputs, each of which costs about as much as this many features.
_FEATURES_AN_OUTPUT = 5


@dataclass(frozen=True, kw_only=True)
class Subject:
    """A model as a function of a matrix of features.

    Attributes
    ----------
    player
        For each feature, the index in `columns` of the user's column that it came from.
    predictor
        That of rowkin's own model, whose structure allows quicker methods.
    prior
        Of a Bayes classifier, the linear predictor from which its contributions start.
    members
        Of a bag, the subjects whose mean it is.
    """

    columns: Sequence[str]
    player: Array
    encode: Callable[[pd.DataFrame], Array]
    linear_predictor: Callable[[Array], Array]
    task: Task
    background: Array
    predictor: Predictor | None = None
    prior: Array | None = None
    members: tuple["Subject", ...] = ()

    @classmethod
    def own(cls, model: FittedModel | Bag, task: Task) -> "Subject":
        if isinstance(model, Bag):
            return cls._mean_of([cls.own(member, task) for member in model.members])
        encoder = model.encoder
        sizes = [len(coder.features()) for coder in encoder.coders]
        evidence = model.predictor.bayes_evidence
        return cls(
            columns=[coder.column for coder in encoder.coders],
            player=np.repeat(np.arange(len(sizes)), sizes),
            encode=encoder.unprojected.values,
            linear_predictor=model.from_unprojected,
            task=task,
            background=np.zeros((0, sum(sizes))) if model.background is None else model.background,
            # A projection mixes the columns, so the predictor's structure says nothing of them.
            predictor=None if encoder.projection else model.predictor,
            prior=contrast(np.log(evidence.priors)) if evidence else None,
        )

    @classmethod
    def _mean_of(cls, members: Sequence["Subject"]) -> "Subject":
        """Its features are those of all the members, side by side."""
        columns = list(dict.fromkeys(name for member in members for name in member.columns))
        ends = np.cumsum([len(member.player) for member in members])

        def linear_predictor(values: Array) -> Array:
            parts = zip(members, np.split(values, ends[:-1], axis=1), strict=True)
            return np.mean([member.linear_predictor(part) for member, part in parts], axis=0)

        indices = [pd.Index(columns).get_indexer(each.columns)[each.player] for each in members]
        return cls(
            columns=columns,
            player=np.concatenate(indices),
            encode=lambda frame: np.hstack([member.encode(frame) for member in members]),
            linear_predictor=linear_predictor,
            task=members[0].task,
            background=np.hstack([member.background for member in members]),
            members=tuple(members),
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
        adapter = SklearnAdapter(model)
        require(
            adapter.gives_probabilities or adapter.can_predict,
            "Give a model file, a study, a fitted estimator or a function.",
        )
        require(
            link in (None, *_TASK_OF_LINK),
            f"{option('link')} must be one of {listing(_TASK_OF_LINK)}, not {link!r}.",
        )
        rows = generator(0).permutation(len(background))[:BACKGROUND_ROWS]
        background = background.iloc[np.sort(rows)]
        # A feature is an index among a column's own values, so the model sees their own types.
        values_of = {name: _distinct(pd.concat([cells[name], background[name]])) for name in cells}

        def encode(frame: pd.DataFrame) -> Array:
            codes = [pd.Index(each).get_indexer(frame[name]) for name, each in values_of.items()]
            return np.column_stack(codes).astype(float)

        def outputs(values: Array) -> Array:
            by_column = zip(values_of.items(), values.T.astype(np.intp), strict=True)
            frame = pd.DataFrame(
                {name: each.array.take(codes) for (name, each), codes in by_column}
            )
            given = frame.to_numpy() if labels is None else frame.set_axis(labels, axis=1)
            return adapter.outputs(given)

        n_outputs = outputs(encode(background)).shape[1]
        task = _TASK_OF_LINK[link or "identity"]
        if n_outputs > 1:
            task = Classification.of(getattr(model, "classes_", range(n_outputs)))
        family = task.family
        return cls(
            columns=list(cells),
            player=np.arange(cells.shape[1]),
            encode=encode,
            linear_predictor=lambda values: family.link(outputs(values)[:, -family.n_outputs :]),
            task=task,
            background=encode(background),
        )

    @property
    def family(self) -> Family:
        return self.task.family

    @property
    def classes(self) -> tuple[str, ...]:
        return self.task.classes

    @property
    def cost(self) -> float:
        """About how much a row costs to predict, in features."""
        return len(self.player) + _FEATURES_AN_OUTPUT * self.family.n_outputs

    def mean_link(self, values: Array) -> Array:
        """The linear predictor without its shape."""
        return self.linear_predictor(values)[:, : self.family.n_outputs]

    def with_players(self, values: Array, donors: Array, *players: int) -> Array:
        """Rows that take some columns from their donors."""
        return np.where(np.isin(self.player, players), donors, values)


def _distinct(cells: pd.Series) -> pd.Series:
    """In order: as numbers or dates if they are, else as text."""
    return cells.drop_duplicates().sort_values(
        key=lambda values: values if values.dtype.kind in "iufM" else values.astype("str")
    )
