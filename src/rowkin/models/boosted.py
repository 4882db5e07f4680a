"""Gradient-boosted trees, grown by LightGBM."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.errors import require
from rowkin.families import Family
from rowkin.models import totals
from rowkin.models.base import Capabilities, FitResult, Model, loss_curve
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.trees import boosting_defaults as defaults
from rowkin.models.trees.boosting import Booster, BoostingHistory, boost
from rowkin.models.trees.boosting_defaults import (
    HIGHEST_LEARNING_RATE,
    LARGE_TABLE,
    USUAL_LEARNING_RATE,
)
from rowkin.models.trees.from_parts import binned_in_parts
from rowkin.models.trees.inputs import (
    NO_DEPTH_LIMIT,
    QUICK_UP_TO,
    binned_dataset,
    common_options,
    objective_options,
)
from rowkin.models.trees.model_text import parse_trees
from rowkin.models.trees.target_statistics import (
    CodedFeatures,
    with_target_statistics,
)
from rowkin.outcome import Outcome
from rowkin.predictors.tables import Tables
from rowkin.predictors.trees import Trees
from rowkin.prepare.features import Feature, Features, renumbered
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.scoring.splits import Split, holdouts
from rowkin.tasks import Task

# Below this, one held-out fifth is too few rows to place it, so a second booster holds out another.
_ONE_SCOUT_FROM = 2_000
# Beyond twice the usual cost of a round, that second booster is not worth the wait.
_COSTLY_ROUND = 2
# The best sum of the steps hardly depends on their size, so scouts find it with larger ones.
_SCOUT_SPEED = 4
# Where more trees than this are needed the noise is low, and larger steps do as well.
_ENOUGH_ROUNDS = 600
# One split tells two levels apart already.
_FEWEST_LEVELS = 3
# Among so many thin levels, a split that parts them anew mostly finds noise.
_MANY_LEVELS = 64
# A refit has the held-out rows too, and more rows support more trees.
_REFIT_ROUNDS_FACTOR = 1.15
# Boosting a larger table again would add a fifth to the whole wait.
_RESEEDED_UP_TO = 200_000


class _Schedule(NamedTuple):
    """How many trees to grow on all the rows, and with what steps."""

    rounds: int
    learning_rate: float


class _Grown(NamedTuple):
    """Trees as LightGBM's text, and what a refit on more rows should do."""

    text: str
    is_cut_short: bool
    curve: pd.DataFrame
    refit: _Schedule


@dataclass(kw_only=True, repr=False, eq=False)
class Boosted(Model):
    """Gradient-boosted trees.

    The linear predictor is the best constant plus a sum of trees::

        f(x) = f_0 + learning_rate * (t_1(x) + ... + t_M(x))

    Each tree takes a Newton step on the family's loss: a leaf holds ``-G / (H + l2)``, where ``G``
    and ``H`` sum the gradients and Hessians of its rows.

    A table of 20,000 rows or more holds out a tenth of them to choose ``M``. On a smaller one,
    scouts with four times the step each hold out a fifth, and then one booster goes a little
    further than their best on all the rows.

    Parameters
    ----------
    learning_rate
        The share of each tree's step that is taken. By default 0.035 to 0.1 by the rows, and up to
        0.2 where rounds are costly or many.
    rounds
        The most trees for each output.
    patience
        How many rounds to wait for the held-out loss to fall, at the rate of 0.06. None holds out
        no rows.
    leaves
        The most leaves in a tree. By default 6 to 31, growing with the table.
    leaf_rows
        The fewest rows in a leaf. By default it grows with the table, up to 200.
    max_depth
        The greatest depth of a tree. By default there is no limit.
    column_share
        The share of the features that each tree may use. By default 0.7, but at least four, and a
        smaller share of over a hundred.
    l2
        The ridge penalty on leaf values. By default 1 to 10, growing with the table.
    row_share
        The share of the rows that each tree sees.
    split_share
        The share of a tree's features that each split may use, but at least two.
    random_splits
        Whether a split tries only one random threshold of each feature, as in extra trees.
    categories
        "split" lets each split part the levels anew. "statistics" orders them once, by their
        out-of-fold effects on the target and by their sizes, which suits many thin levels. By
        default that is done from 64 levels, in a table of under 20,000 rows.

    References
    ----------
    Friedman (2001), "Greedy function approximation: a gradient boosting machine", Annals of
    Statistics 29(5).

    Ke and others (2017), "LightGBM: a highly efficient gradient boosting decision tree", NeurIPS.

    Geurts, Ernst and Wehenkel (2006), "Extremely randomized trees", Machine Learning 63(1).
    """

    # How many times the usual steps this setting takes, unless they are given.
    _pace: ClassVar[int] = 1

    learning_rate: float | None = None
    rounds: int = 2_000
    patience: int | None = 40
    leaves: int | None = None
    leaf_rows: int | None = None
    max_depth: int | None = None
    column_share: float | None = None
    l2: float | None = None
    row_share: float = 1.0
    split_share: float = 1.0
    random_splits: bool = False
    categories: Literal["split", "statistics"] | None = None

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            is_seeded=True, is_slow=True, reseeded_up_to=_RESEEDED_UP_TO, quick_up_to=QUICK_UP_TO
        )

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        self.require_shares("learning_rate", "column_share", "row_share", "split_share")
        require(
            self.categories in (None, "split", "statistics"),
            "categories must be split or statistics.",
        )
        require(self.leaves is None or 2 <= self.leaves <= 4096, "leaves must be from 2 to 4096.")
        require(self.l2 is None or self.l2 >= 0, "l2 cannot be negative.")
        self.require_counts("rounds", "patience", "leaf_rows", "max_depth")

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        features, indices = features.shortlist()
        outcome, shift, scale = task.family.standardise(outcome)
        family = task.family.for_mean()
        null_predictor = family.null_predictor(outcome)
        base = shift + scale * null_predictor
        # A rate weighted by its exposure has the loss of a total with an offset.
        rate = outcome.y / outcome.exposure
        splits = self._splits(features, outcome, task)
        if splits and not _can_validate(splits, rate, task.events(outcome)):
            return FitResult(Tables(base))

        coded = CodedFeatures.unchanged(features)
        if self.categories == "statistics" or (not self.categories and len(rate) < LARGE_TABLE):
            fewest = _FEWEST_LEVELS if self.categories else _MANY_LEVELS
            coded = with_target_statistics(
                features, outcome, task, self._seed, fewest_levels=fewest
            )
        options = self._lightgbm_options(features, family)
        dataset = binned_dataset(coded, label=rate, weight=outcome.volume, options=options)
        dataset.set_init_score(np.tile(null_predictor, (len(outcome), 1)).squeeze())

        def new_booster(learning_rate: float, split: Split | None) -> Booster:
            own_options = options | {"learning_rate": learning_rate}
            return Booster(dataset, outcome, family, own_options, split)

        learning_rate = self.learning_rate or defaults.learning_rate(features, family, self._pace)
        if splits and len(outcome) < LARGE_TABLE:
            grown = self._after_scouts(new_booster, splits, learning_rate)
        else:
            booster = new_booster(learning_rate, splits[0] if splits else None)
            grown = self._stopped(booster, learning_rate)
        trees = parse_trees([grown.text], base=base, statistics=coded.statistics).trees
        trees = structs.replace(trees, binnings=renumbered(trees.binnings, indices))
        return _result(grown, trees, scale, was_validated=bool(splits))

    def _learn_rows(self, rows: Rows, task: Task) -> FitResult:
        # Statistics of the levels are taken out of fold, from rows in memory.
        if rows.whole or rows.sampled_share == 1 or self.categories == "statistics":
            return super()._learn_rows(rows, task)
        rows, units = totals.standardised(rows, task.family)
        family = task.family.for_mean()
        null_predictor = totals.null_predictor(rows, family)
        # No default changes beyond the sample's number of rows.
        learning_rate = self.learning_rate or defaults.learning_rate(
            rows.features, family, self._pace
        )
        options = self._lightgbm_options(rows.features, family) | {"learning_rate": learning_rate}
        dataset, n_rows, split = binned_in_parts(rows, family.n_outputs, options, self._seed)
        dataset.set_init_score(np.tile(null_predictor, (n_rows, 1)).squeeze())
        booster = Booster(dataset, None, family, options, split if self.patience else None)
        grown = self._stopped(booster, learning_rate)
        base = units.shift + units.scale * null_predictor
        trees = parse_trees([grown.text], base=base, statistics={}).trees
        result = _result(grown, trees, units.scale, was_validated=bool(self.patience))
        return replace(result, n_sampled=n_rows if n_rows < len(rows) else None)

    def _stopped(self, booster: Booster, learning_rate: float) -> _Grown:
        """One booster, as it was at its best round."""
        patience = self._patience_at(learning_rate)
        history = boost([booster], most_rounds=self.rounds, patience=patience)
        refit_rounds = min(int(_REFIT_ROUNDS_FACTOR * history.best_round), self.rounds)
        return _Grown(
            text=booster.text(history.best_round),
            is_cut_short=history.best_round == self.rounds,
            curve=_curve(history),
            refit=_Schedule(refit_rounds, learning_rate),
        )

    def _after_scouts(
        self,
        new_booster: Callable[[float, Split | None], Booster],
        splits: list[Split],
        learning_rate: float,
    ) -> _Grown:
        """A booster of all the rows, which goes as far as scouts with held-out rows advise."""
        scout_rate = max(min(_SCOUT_SPEED * learning_rate, HIGHEST_LEARNING_RATE), learning_rate)
        scouts = [new_booster(scout_rate, split) for split in splits]
        # Unless the steps were set, the last booster may take them as large as the scouts do.
        largest_rate = self.learning_rate or scout_rate
        most_rounds = math.ceil(self.rounds * largest_rate / scout_rate)
        history = boost(scouts, most_rounds=most_rounds, patience=self._patience_at(scout_rate))

        distance = _REFIT_ROUNDS_FACTOR * history.best_round * scout_rate
        affordable_rounds = min(self.rounds, _ENOUGH_ROUNDS // self._pace)
        learning_rate = float(np.clip(distance / affordable_rounds, learning_rate, largest_rate))
        n_rounds = min(int(distance / learning_rate), self.rounds)
        booster = new_booster(learning_rate, None)
        booster.add_rounds(n_rounds)
        return _Grown(
            text=booster.text(n_rounds),
            is_cut_short=history.best_round == most_rounds,
            curve=_curve(history, trees_a_round=scout_rate / learning_rate),
            refit=_Schedule(min(int(_REFIT_ROUNDS_FACTOR * n_rounds), self.rounds), learning_rate),
        )

    def _splits(self, features: Features, outcome: Outcome, task: Task) -> list[Split]:
        if not self.patience:
            return []
        n_rows = len(outcome)
        is_cheap = defaults.round_cost(features, task.family) <= _COSTLY_ROUND
        n_folds = 10 if n_rows >= LARGE_TABLE else 5
        n_splits = 2 if is_cheap and n_rows < _ONE_SCOUT_FROM else 1
        return holdouts(outcome, task, n_splits=n_splits, n_folds=n_folds, seed=self._seed)

    def _patience_at(self, learning_rate: float) -> float:
        """Larger steps cover the same ground in fewer rounds."""
        return (self.patience or 0) * min(USUAL_LEARNING_RATE / learning_rate, 1) ** 0.5

    def _lightgbm_options(self, features: Features, family: Family) -> dict[str, Any]:
        n_rows, n_features = features.values.shape
        leaf_rows = self.leaf_rows or defaults.leaf_rows(n_rows)
        return {
            **common_options(n_rows, leaf_rows=leaf_rows, seed=self._seed, jobs=self.n_jobs),
            **objective_options(family),
            "num_leaves": self.leaves or defaults.leaves(n_rows),
            "max_depth": self.max_depth or NO_DEPTH_LIMIT,
            "feature_fraction": self.column_share or defaults.column_share(n_features),
            "feature_fraction_bynode": min(max(self.split_share, 2 / n_features), 1),
            "bagging_fraction": self.row_share,
            "bagging_freq": int(self.row_share < 1),
            "extra_trees": self.random_splits,
            "lambda_l2": defaults.l2(n_rows) if self.l2 is None else self.l2,
            "max_bin": defaults.most_bins(n_rows, n_features * family.n_outputs),
        }


def _result(grown: _Grown, trees: Trees, scale: float, *, was_validated: bool) -> FitResult:
    return FitResult(
        predictor=structs.replace(trees, value=scale * trees.value),
        converged=not (was_validated and grown.is_cut_short),
        curve=grown.curve,
        refit_options=grown.refit._asdict() | {"patience": None},
    )


def _can_validate(splits: list[Split], rate: Array, is_event: Array) -> bool:
    """Not if the held-out rows have every event, or none."""
    has_events_to_learn = all(np.ptp(rate[split.train]) for split in splits)
    return has_events_to_learn and any(is_event[split.held].any() for split in splits)


def _curve(history: BoostingHistory, trees_a_round: float = 1) -> pd.DataFrame:
    trees = [round(each.n_rounds * trees_a_round) for each in history.checkpoints]
    losses = [(each.training_loss, each.validation_loss) for each in history.checkpoints]
    return loss_curve(np.array(trees), np.array(losses), "trees")


@dataclass(kw_only=True, repr=False, eq=False)
class BoostedRegressor(Regressor, Boosted):
    """Gradient-boosted trees for counts and amounts."""


class BoostedClassifier(Classifier, Boosted):
    """Gradient-boosted trees for classes."""
