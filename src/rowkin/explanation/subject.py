"""A model to explain, whoever made it."""

from collections.abc import Callable, Mapping, Sequence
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
    encode, linear_predictor
        From a frame to features, and on. They are methods and no closures, so that they pickle.
    background
        The rows of features with which a row is compared.
    predictor
        That of rowkin's own model, whose structure allows quicker methods.
    prior
        Of a Bayes classifier, the linear predictor from which its contributions start.
    members
        Of a bag, the subjects whose mean it is.
    takes_any_number
        Whether `encode` takes numbers that the table does not hold.
    """

    columns: Sequence[str]
    player: Array
    encode: Callable[[pd.DataFrame], Array]
    linear_predictor: Callable[[Array], Array]
    task: Task
    background: Array
    predictor: Predictor | None = None
    prior: Array | None = None
    members: tuple[Subject, ...] = ()
    takes_any_number: bool = True

    @classmethod
    def own(cls, model: FittedModel | Bag, task: Task) -> Subject:
        if isinstance(model, Bag):
            return cls._mean_of(tuple(cls.own(member, task) for member in model.members))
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
    def _mean_of(cls, members: tuple[Subject, ...]) -> Subject:
        columns = list(dict.fromkeys(name for member in members for name in member.columns))
        players = [pd.Index(columns).get_indexer(each.columns)[each.player] for each in members]
        player = np.concatenate(players)
        side_by_side = _SideBySide(members)
        return cls(
            columns=columns,
            player=player,
            encode=side_by_side.encode,
            linear_predictor=side_by_side.linear_predictor,
            task=members[0].task,
            # Each member is explained against its own.
            background=np.zeros((0, len(player))),
            members=members,
        )

    @classmethod
    def outside(
        cls,
        model: Any,
        cells: pd.DataFrame,
        *,
        background: pd.DataFrame,
        link: str | None,
        labels: pd.Index | None,
    ) -> Subject:
        """The model gets frames with these column `labels`, or arrays if there are none."""
        adapter = SklearnAdapter(model)
        require(
            adapter.gives_probabilities or adapter.can_predict,
            "Give a model file, a study, a fitted estimator or a function.",
        )
        rows = generator(0).permutation(len(background))[:BACKGROUND_ROWS]
        background = background.iloc[np.sort(rows)]
        distinct = {name: _distinct(pd.concat([cells[name], background[name]])) for name in cells}
        codebook = _Codebook(distinct, labels)
        encoded = codebook.encode(background)
        task = _outside_task(model, adapter.outputs(codebook.decode(encoded)).shape[1], link)
        return cls(
            columns=list(cells),
            player=np.arange(cells.shape[1]),
            encode=codebook.encode,
            linear_predictor=_OutsideModel(adapter, codebook, task.family).linear_predictor,
            task=task,
            background=encoded,
            takes_any_number=False,
        )

    @property
    def family(self) -> Family:
        return self.task.family

    @property
    def cost(self) -> float:
        """About how much a row costs to predict, in features."""
        return len(self.player) + _FEATURES_AN_OUTPUT * self.family.n_outputs


@dataclass(frozen=True)
class _SideBySide:
    """The mean of a bag's members, as a function of all their features in a row."""

    members: tuple[Subject, ...]

    def encode(self, frame: pd.DataFrame) -> Array:
        return np.hstack([member.encode(frame) for member in self.members])

    def linear_predictor(self, values: Array) -> Array:
        ends = np.cumsum([len(member.player) for member in self.members])
        parts = zip(self.members, np.split(values, ends[:-1], axis=1), strict=True)
        return np.mean([member.linear_predictor(part) for member, part in parts], axis=0)


@dataclass(frozen=True)
class _Codebook:
    """A feature is an index among a column's own values, so that a model sees their own types."""

    distinct: Mapping[str, pd.Series]
    labels: pd.Index | None

    def encode(self, frame: pd.DataFrame) -> Array:
        codes = [pd.Index(each).get_indexer(frame[name]) for name, each in self.distinct.items()]
        return np.column_stack(codes).astype(float)

    def decode(self, values: Array) -> pd.DataFrame | Array:
        by_column = zip(self.distinct.items(), values.T.astype(np.intp), strict=True)
        frame = pd.DataFrame({name: each.array.take(codes) for (name, each), codes in by_column})
        return frame.to_numpy() if self.labels is None else frame.set_axis(self.labels, axis=1)


@dataclass(frozen=True)
class _OutsideModel:
    adapter: SklearnAdapter
    codebook: _Codebook
    family: Family

    def linear_predictor(self, values: Array) -> Array:
        outputs = self.adapter.outputs(self.codebook.decode(values))
        # Of two classes, only the second is modelled.
        return self.family.link(outputs[:, -self.family.n_outputs :])


def _outside_task(model: Any, n_outputs: int, link: str | None) -> Task:
    require(
        link in (None, *_TASK_OF_LINK),
        f"{option('link')} must be one of {listing(_TASK_OF_LINK)}, not {link!r}.",
    )
    if n_outputs == 1:
        return _TASK_OF_LINK[link or "identity"]
    require(
        link in (None, "logit"),
        f"The model gives the probabilities of {n_outputs} classes, which are explained as log "
        f"odds. Leave out {option('link', link)}.",
    )
    return Classification.of(getattr(model, "classes_", range(n_outputs)))


def _distinct(cells: pd.Series) -> pd.Series:
    """In order: as numbers or dates if they are, else as text."""
    distinct = cells.drop_duplicates()
    if distinct.dtype.kind in "iufM":
        return distinct.sort_values()
    return distinct.sort_values(key=lambda values: values.astype("str"))
