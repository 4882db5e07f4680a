"""Gradient-boosted trees, grown by LightGBM."""

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from msgspec import structs

from rowkin.errors import require
from rowkin.families import Family, Tweedie
from rowkin.models.base import Capabilities, FitResult, Model, loss_curve
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.lightgbm_trees import QUICK_UP_TO, common_options, dataset, flatten
from rowkin.outcome import Outcome
from rowkin.prepare.features import Feature, Features
from rowkin.scoring.splits import holdouts
from rowkin.tasks import Task

_BAGGED_BELOW = 20_000
_ROUNDS_A_CHECK = 10
_RATE = 0.06
# Boosting a larger table again would add a fifth to the whole wait.
_RESEEDED_UP_TO = 200_000
_OBJECTIVES = {
    "gaussian": "regression",
    "classes": "binary",
    "poisson": "poisson",
    "gamma": "gamma",
    "tweedie": "tweedie",
}


@dataclass(kw_only=True, repr=False, eq=False)
class Boosted(Model):
    """Gradient-boosted trees.

    A large table holds out a tenth of its rows to decide when to stop. A smaller one averages
    four boosters, which each hold out a quarter and stop together, unless its rounds are dear.

    Parameters
    ----------
    learning_rate
        The share of each tree's step that is taken. By default 0.06, and up to 0.2 where a round
        is dear: with many classes or very many features.
    rounds
        The most trees for each output.
    patience
        How many rounds to wait for the held-out loss to fall, at the rate of 0.06. None holds out
        no rows.
    leaves, leaf_rows
        The most leaves in a tree, and the fewest rows in a leaf. Both grow with the table.
    max_depth
        The greatest depth of a tree.
    column_share
        The share of the features that each tree may use. By default 0.7, but at least four, and a
        smaller share of over a hundred.
    l2
        The ridge penalty on leaf values.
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
        return task.family.for_mean().name in _OBJECTIVES

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        self.require_shares("learning_rate", "column_share")
        require(self.leaves is None or 2 <= self.leaves <= 4096, "leaves must be from 2 to 4096.")
        require(self.l2 is None or self.l2 >= 0, "l2 cannot be negative.")
        self.require_counts("rounds", "patience", "leaf_rows", "max_depth")

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        family = task.family
        outcome, shift, scale = family.standardise(outcome)
        options = self._options(features, outcome, family.for_mean())
        data = dataset(features, outcome.y / outcome.exposure, outcome.volume, options)
        start = family.null_predictor(outcome)
        data.set_init_score(np.tile(start, (len(outcome), 1)).squeeze())
        count, of = (
            (1, 10)
            if len(outcome) >= _BAGGED_BELOW
            else (1, 5)
            if _round_cost(features, family) > 2
            else (4, 4)
        )
        splits = (
            holdouts(outcome, task, n_splits=count, n_folds=of, seed=self._seed)
            if self.patience
            else []
        )
        boosters = []
        for number, split in enumerate(splits):
            booster = lightgbm.Booster(
                options | {"seed": self._seed + number}, data.subset(split.train)
            )
            boosters.append(booster.add_valid(data.subset(split.held), "held"))
        boosters = boosters or [lightgbm.Booster(options, data)]
        steps, losses, best = self._grow(boosters, bool(splits), options["learning_rate"])
        texts = [each.model_to_string(num_iteration=steps[best]) for each in boosters]
        trees, _ = flatten(texts, shift + scale * start)
        trees = structs.replace(trees, value=scale * trees.value / len(texts))
        settled = {"rounds": int(1.15 * steps[best]), "patience": None} if count == 1 else {}
        still_gaining = bool(splits) and steps[best] == self.rounds
        curve = loss_curve(np.array(steps), np.array(losses), "trees")
        return FitResult(trees, not still_gaining, curve, settled)

    def _options(self, features: Features, outcome: Outcome, family: Family) -> dict[str, Any]:
        rows, width = len(outcome), len(features.info)
        leaf_rows = self.leaf_rows or int(np.clip(rows**0.5 / 4, min(5, rows // 8 + 1), 200))
        objective = _OBJECTIVES[family.name]
        return common_options(features, self._seed, self.n_jobs, leaf_rows) | {
            "objective": "multiclass" if family.n_outputs > 1 else objective,
            "num_class": family.n_outputs,
            "tweedie_variance_power": family.power if isinstance(family, Tweedie) else 1.5,
            "learning_rate": self.learning_rate
            or min(_RATE * _round_cost(features, family) ** 0.5, 0.2),
            "num_leaves": self.leaves or int(np.clip(rows**0.5 / 5, 6, 31)),
            "max_depth": self.max_depth or -1,
            "feature_fraction": self.column_share
            or min(max(4 / width, min(0.7, 7 * width**-0.5)), 1),
            "lambda_l2": float(np.clip(rows / 2_000, 1, 10)) if self.l2 is None else self.l2,
            "max_bin": 255 if rows > max(2_000, 20 * width * family.n_outputs) else 63,
        }

    def _grow(
        self, boosters: list[Any], validating: bool, rate: float
    ) -> tuple[list[int], list[list[float]], int]:
        """Grow all boosters in step. Returns the rounds checked, their losses and the best."""
        steps: list[int] = []
        losses, best = [], 0
        for done in range(1, self.rounds + 1):
            for booster in boosters:
                booster.update()
            if done % _ROUNDS_A_CHECK and done not in (1, self.rounds):
                continue
            held = [each.eval_valid()[0][2] if validating else np.nan for each in boosters]
            steps.append(done)
            losses.append([np.mean([each.eval_train()[0][2] for each in boosters]), np.mean(held)])
            # A gain too small to matter beside the gain so far is not worth waiting for.
            if (
                not losses[-1][1]
                > losses[best][1] - 2e-4 * (losses[0][1] - losses[best][1]) - 1e-12
            ):
                best = len(steps) - 1
            elif done - steps[best] >= (self.patience or 0) * min(_RATE / rate, 1):
                break
        return steps, losses, best


def _round_cost(features: Features, family: Family) -> float:
    """How many times more a round costs than with four classes and a hundred features."""
    return max(family.n_outputs / 4, 1) * max(len(features.info) / 100, 1) ** 0.5


@dataclass(kw_only=True, repr=False, eq=False)
class BoostedRegressor(Regressor, Boosted):
    """Gradient-boosted trees for counts and amounts. `Boosted` lists the options."""


class BoostedClassifier(Classifier, Boosted):
    """Gradient-boosted trees for classes. `Boosted` lists the options."""
