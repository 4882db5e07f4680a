"""Gradient-boosted trees, grown by LightGBM."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.errors import require
from rowkin.families import Family
from rowkin.models.base import Capabilities, FitResult, Model, loss_curve
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.trees.boosting import BoostingHistory, boost, new_boosters
from rowkin.models.trees.inputs import (
    NO_DEPTH_LIMIT,
    QUICK_UP_TO,
    binned_dataset,
    common_options,
    has_objective,
    objective_options,
)
from rowkin.models.trees.model_text import parse_trees
from rowkin.outcome import Outcome
from rowkin.predictors.tables import Tables
from rowkin.prepare.features import Feature, Features
from rowkin.scoring.splits import Split, holdouts
from rowkin.tasks import Task

# From here on, a tenth of the rows is enough to place the stopping round.
_LARGE_TABLE = 20_000
# Beyond twice the usual cost of a round, four boosters are not worth the wait.
_COSTLY_ROUND = 2
# Smaller steps generalise better and need more rounds (Friedman, 2001), so costly rounds take
# larger ones.
_USUAL_LEARNING_RATE = 0.06
_HIGHEST_LEARNING_RATE = 0.2
# A refit has the held-out rows too, and more rows support more trees.
_REFIT_ROUNDS_FACTOR = 1.15
# Boosting a larger table again would add a fifth to the whole wait.
_RESEEDED_UP_TO = 200_000


class _Bagging(NamedTuple):
    """How many boosters to average. Each holds out another of `n_folds` folds."""

    n_boosters: int
    n_folds: int


@dataclass(kw_only=True, repr=False, eq=False)
class Boosted(Model):
    """Gradient-boosted trees.

    The linear predictor is the best constant plus a sum of trees::

        f(x) = f_0 + learning_rate * (t_1(x) + ... + t_M(x))

    Each tree takes a Newton step on the family's loss: a leaf holds ``-G / (H + l2)``, where ``G``
    and ``H`` sum the gradients and Hessians of its rows.

    A table of 20,000 rows or more holds out a tenth of them to choose ``M``. A smaller one averages
    four boosters, which each hold out a quarter and stop together. Where rounds are costly, with
    many classes or very many features, it has one booster that holds out a fifth.

    Parameters
    ----------
    learning_rate
        The share of each tree's step that is taken. By default 0.06, and up to 0.2 where rounds
        are costly.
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

    References
    ----------
    Friedman (2001), "Greedy function approximation: a gradient boosting machine", Annals of
    Statistics 29(5).

    Ke and others (2017), "LightGBM: a highly efficient gradient boosting decision tree", NeurIPS.
    """

    learning_rate: float | None = None
    rounds: int = 2_000
    patience: int | None = 40
    leaves: int | None = None
    leaf_rows: int | None = None
    max_depth: int | None = None
    column_share: float | None = None
    l2: float | None = None

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            is_seeded=True, is_slow=True, reseeded_up_to=_RESEEDED_UP_TO, quick_up_to=QUICK_UP_TO
        )

    def supports(self, task: Task) -> bool:
        return has_objective(task.family.for_mean())

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        self.require_shares("learning_rate", "column_share")
        require(self.leaves is None or 2 <= self.leaves <= 4096, "leaves must be from 2 to 4096.")
        require(self.l2 is None or self.l2 >= 0, "l2 cannot be negative.")
        self.require_counts("rounds", "patience", "leaf_rows", "max_depth")

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        family = task.family
        outcome, shift, scale = family.standardise(outcome)
        options = self._lightgbm_options(features, family.for_mean())
        # A rate weighted by its exposure has the loss of a total with an offset.
        rate = outcome.y / outcome.exposure
        dataset = binned_dataset(features, label=rate, weight=outcome.volume, options=options)
        null_predictor = family.null_predictor(outcome)
        dataset.set_init_score(np.tile(null_predictor, (len(outcome), 1)).squeeze())

        bagging = _bagging(features, family)
        splits = self._splits(outcome, task, bagging)
        if not all(np.ptp(rate[split.train]) for split in splits):
            # One part holds every event, so nothing that is learned from them could be validated.
            return FitResult(Tables(shift + scale * null_predictor))
        boosters = new_boosters(dataset, splits, options)
        patience = self._patience_at(options["learning_rate"])
        history = boost(boosters, most_rounds=self.rounds, patience=patience)

        texts = [booster.model_to_string(num_iteration=history.best_round) for booster in boosters]
        trees = parse_trees(texts, base=shift + scale * null_predictor).trees
        still_gaining = bool(splits) and history.best_round == self.rounds
        return FitResult(
            predictor=structs.replace(trees, value=scale * trees.value / len(boosters)),
            converged=not still_gaining,
            curve=_curve(history),
            refit_options=_refit_options(history, bagging, self.rounds),
        )

    def _splits(self, outcome: Outcome, task: Task, bagging: _Bagging) -> list[Split]:
        if not self.patience:
            return []
        return holdouts(
            outcome, task, n_splits=bagging.n_boosters, n_folds=bagging.n_folds, seed=self._seed
        )

    def _patience_at(self, learning_rate: float) -> float:
        """Larger steps cover the same ground in fewer rounds."""
        return (self.patience or 0) * min(_USUAL_LEARNING_RATE / learning_rate, 1)

    def _lightgbm_options(self, features: Features, family: Family) -> dict[str, Any]:
        n_rows, n_features = features.values.shape
        leaf_rows = self.leaf_rows or _default_leaf_rows(n_rows)
        return {
            **common_options(n_rows, leaf_rows=leaf_rows, seed=self._seed, jobs=self.n_jobs),
            **objective_options(family),
            "learning_rate": self.learning_rate or _default_learning_rate(features, family),
            "num_leaves": self.leaves or _default_leaves(n_rows),
            "max_depth": self.max_depth or NO_DEPTH_LIMIT,
            "feature_fraction": self.column_share or _default_column_share(n_features),
            "lambda_l2": _default_l2(n_rows) if self.l2 is None else self.l2,
            "max_bin": _most_bins(n_rows, n_features * family.n_outputs),
        }


def _round_cost(features: Features, family: Family) -> float:
    """How many times more a round costs than with four classes and a hundred features."""
    by_outputs = max(family.n_outputs / 4, 1)
    # A tree's share of the features falls as their root, by `_default_column_share`.
    by_features = max(len(features.info) / 100, 1) ** 0.5
    return by_outputs * by_features


def _bagging(features: Features, family: Family) -> _Bagging:
    if len(features) >= _LARGE_TABLE:
        return _Bagging(n_boosters=1, n_folds=10)
    if _round_cost(features, family) > _COSTLY_ROUND:
        return _Bagging(n_boosters=1, n_folds=5)
    # Every row then helps to place the stopping round, and trains three of the four boosters.
    return _Bagging(n_boosters=4, n_folds=4)


def _refit_options(history: BoostingHistory, bagging: _Bagging, most_rounds: int) -> dict[str, Any]:
    if bagging.n_boosters > 1:
        # A bag already trains on every row, and one booster in its place would lose the averaging.
        return {}
    rounds = int(_REFIT_ROUNDS_FACTOR * history.best_round)
    return {"rounds": min(rounds, most_rounds), "patience": None}


def _curve(history: BoostingHistory) -> pd.DataFrame:
    rounds = [each.n_rounds for each in history.checkpoints]
    losses = [(each.training_loss, each.validation_loss) for each in history.checkpoints]
    return loss_curve(np.array(rounds), np.array(losses), "trees")


def _default_learning_rate(features: Features, family: Family) -> float:
    return min(_USUAL_LEARNING_RATE * _round_cost(features, family) ** 0.5, _HIGHEST_LEARNING_RATE)


def _default_leaf_rows(n_rows: int) -> int:
    """It grows as the root of the rows, to the 200 that suits a large portfolio's claims."""
    # A tiny table must still be able to split.
    fewest = min(5, n_rows // 8 + 1)
    return int(np.clip(n_rows**0.5 / 4, fewest, 200))


def _default_leaves(n_rows: int) -> int:
    """Few rows support only shallow interactions. Many get LightGBM's own default of 31."""
    return int(np.clip(n_rows**0.5 / 5, 6, 31))


def _default_l2(n_rows: int) -> float:
    """It grows with the leaves' Hessians, to the 10 that suits a large portfolio's claims."""
    return float(np.clip(n_rows / 2_000, 1, 10))


def _default_column_share(n_features: int) -> float:
    # The two meet at a hundred features. Beyond that, a round's cost grows only as their root.
    share = min(0.7, 7 * n_features**-0.5)
    # A tree with fewer than four features could find few interactions.
    return min(max(share, 4 / n_features), 1)


def _most_bins(n_rows: int, n_histograms: int) -> int:
    """Where rows are few, scanning the bins takes longer than filling them."""
    has_many_rows = n_rows > max(2_000, 20 * n_histograms)
    return 255 if has_many_rows else 63


@dataclass(kw_only=True, repr=False, eq=False)
class BoostedRegressor(Regressor, Boosted):
    """Gradient-boosted trees for counts and amounts."""


class BoostedClassifier(Classifier, Boosted):
    """Gradient-boosted trees for classes."""
