"""A weighted sum of models on the link scale, so that their explanations still add up."""

from dataclasses import dataclass

import numpy as np

from rowkin.errors import require
from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.models.catalogue import default_models, model_named
from rowkin.models.cross_validation import FoldData, fit_folds
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.stacking import Stacking, fit_stacking_weights
from rowkin.options.study import BASELINE, BLEND
from rowkin.outcome import Outcome
from rowkin.prepare.features import Feature, Features
from rowkin.scoring.splits import LARGE_TABLE, Split, holdouts
from rowkin.tasks import Task

_N_FOLDS = 5


@dataclass(frozen=True)
class _FeatureFold:
    """A fold of rows that are encoded already."""

    features: Features
    outcome: Outcome
    split: Split

    def prepare(self) -> FoldData:
        return FoldData(
            train=self.features.take(self.split.train),
            outcome=self.outcome.take(self.split.train),
            held_out=self.features.take(self.split.held),
        )


@dataclass(kw_only=True, repr=False, eq=False)
class Blend(Model):
    """Several models added on the link scale, with weights found on held-out rows.

    Parameters
    ----------
    models
        The models' names, or rowkin estimators. By default those that `rowkin.fit` would compare.

    References
    ----------
    Breiman (1996). Stacked regressions. Machine Learning 24.
    """

    models: tuple[str | Model, ...] | None = None

    @property
    def capabilities(self) -> Capabilities:
        given = [each for each in self.models or () if isinstance(each, Model)]
        holds_rows = any(each.capabilities.holds_rows for each in given)
        return Capabilities(holds_rows=holds_rows, is_seeded=True, is_slow=True)

    def _members(self, n_rows: int, n_columns: int, task: Task) -> list[Model]:
        given = self.models or [
            name for name in default_models(task, n_rows, n_columns) if name != BASELINE
        ]
        members = [model_named(each) if isinstance(each, str) else each for each in given]
        return [each.seeded(self._seed) for each in members]

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        require(BLEND not in (self.models or ()), "A blend cannot hold a blend.")
        for member in self._members(0, len(info), task):
            require(member.supports(task), f"{member!r} cannot model {task.description}.")
            member.check(info, task)

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        members = self._members(len(features), len(features.info), task)
        by_name = {str(number): member for number, member in enumerate(members)}
        # One fold of a large table holds rows enough for a few weights.
        n_splits = 1 if len(outcome) > LARGE_TABLE else _N_FOLDS
        splits = holdouts(outcome, task, n_splits=n_splits, n_folds=_N_FOLDS, seed=self._seed)
        every_split = [Split.of_all(len(outcome)), *splits]
        folds = [_FeatureFold(features, outcome, split) for split in every_split]
        refits, *fold_fits = fit_folds(folds, by_name, task, jobs=self.n_jobs, keep=[0])
        if splits:
            held_out = [
                np.vstack([fits[name].linear_predictor for fits in fold_fits]) for name in by_name
            ]
            rows = np.concatenate([split.held for split in splits])
            stacking = fit_stacking_weights(held_out, outcome.take(rows), task.family)
        else:
            equal = np.full(len(members), 1 / len(members))
            stacking = Stacking(np.zeros(task.family.n_outputs), equal)
        return stacking.join([result for name in by_name if (result := refits[name].result)])


@dataclass(kw_only=True, repr=False, eq=False)
class BlendRegressor(Regressor, Blend):
    """A blend for counts and amounts. `Blend` lists the options."""


class BlendClassifier(Classifier, Blend):
    """A blend for classes. `Blend` lists the options."""
