"""A weighted sum of models on the link scale, so that their explanations still add up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rowkin.errors import require
from rowkin.families import Family, Outcome
from rowkin.models.base import FitResult, Model
from rowkin.models.catalogue import default_models, model_named
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.stacking import fit_stacking_weights
from rowkin.predictors.fitted import Blend as BlendPredictor, Fitted, combine
from rowkin.prepare.features import Feature, Features
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map
from rowkin.scoring.splits import holdouts

_NEGLIGIBLE = 1e-6


def blend_of(parts: Sequence[FitResult], base: Array, weights: Array) -> FitResult:
    """Join fitted models, leaving out those of no weight."""
    used = [k for k, weight in enumerate(weights) if weight > _NEGLIGIBLE or k == weights.argmax()]
    predictor = BlendPredictor(base, tuple(parts[k].fitted for k in used), weights[used])
    linear_predictors = [
        linear_predictor
        for k in used
        if (linear_predictor := parts[k].linear_predictor) is not None
    ]
    linear_predictor = (
        combine(base, weights[used], linear_predictors)
        if len(linear_predictors) == len(used)
        else None
    )
    return FitResult(
        Fitted(predictor), all(parts[k].converged for k in used), linear_predictor=linear_predictor
    )


@dataclass(kw_only=True, repr=False, eq=False)
class Blend(Model):
    """Several models added on the link scale, with weights found on held-out rows.

    Parameters
    ----------
    models
        The models' names, or rowkin estimators. By default those that `rowkin.fit` would compare.
    """

    models: tuple[str | Model, ...] | None = None

    def _members(self, rows: int, columns: int, family: Family) -> list[Model]:
        given = self.models or [
            name
            for name in default_models(family, rows, columns)
            if name not in ("baseline", "blend")
        ]
        members = [model_named(each) if isinstance(each, str) else each for each in given]
        return [replace(each, random_state=self.random_state, n_jobs=1) for each in members]

    def check(self, info: tuple[Feature, ...], family: Family) -> None:
        require("blend" not in (self.models or ()), "A blend cannot hold a blend.")
        for member in self._members(0, len(info), family):
            member.check(info, family)

    def _learn(self, features: Features, outcome: Outcome, family: Family) -> FitResult:
        members = self._members(len(features), len(features.info), family)
        splits = holdouts(outcome, family, 1 if len(outcome) > 10_000 else 5, 5, self._seed)

        def fit(job: tuple[Model, Array | slice]) -> FitResult:
            return job[0].learn(features.take(job[1]), outcome.take(job[1]), family)

        sets: list[Array | slice] = [slice(None), *(split.train for split in splits)]
        fits = parallel_map(
            fit, [(each, rows) for each in members for rows in sets], jobs=self.n_jobs
        )
        base, weights = np.zeros(family.n_outputs), np.full(len(members), 1 / len(members))
        if splits:
            linear_predictors = [
                np.vstack(
                    [
                        fits[first + k].fitted.linear_predictor(features.values[split.held])
                        for k, split in enumerate(splits, 1)
                    ]
                )
                for first in range(0, len(fits), len(sets))
            ]
            base, weights = fit_stacking_weights(
                linear_predictors, outcome.take(np.concatenate([s.held for s in splits])), family
            )
        return blend_of(fits[:: len(sets)], base, weights)


@dataclass(kw_only=True, repr=False, eq=False)
class BlendRegressor(Regressor, Blend):
    """A blend for counts and amounts. `Blend` lists the options."""


class BlendClassifier(Classifier, Blend):
    """A blend for classes. `Blend` lists the options."""
