"""A weighted sum of models on the link scale, so that their explanations still add up."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rowkin.errors import require
from rowkin.models.base import OPTION_TYPE, Capabilities, FitResult, Model, agreed_task_options
from rowkin.models.catalogue import default_models, model_named
from rowkin.models.cross_validation import FoldData, fit_folds
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.stacking import Stacking, fit_stacking_weights
from rowkin.options.study import BASELINE, BLEND
from rowkin.outcome import Outcome
from rowkin.prepare.features import Feature, Features
from rowkin.scoring.splits import LARGE_TABLE, Split, holdouts
from rowkin.tasks import Task

# As in a study: each member then learns from most of the rows that its refit will have.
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

    The linear predictor is ``b + sum(w[m] * f[m](x))`` over the members `m`. The weights `w`
    minimise the family's loss on rows that each member did not see; the members are then refitted
    on all rows.

    Parameters
    ----------
    models
        The models' names, or rowkin estimators. By default those that `rowkin.fit` would compare.
        A `family` that one of them states is that of the whole blend.

    References
    ----------
    Breiman (1996). Stacked regressions. Machine Learning 24.
    """

    models: Sequence[str | Model] | None = field(
        default=None, metadata={OPTION_TYPE: tuple[str, ...] | None}
    )

    @property
    def _estimators(self) -> list[Model]:
        """The members that were given as objects, and so may have settings of their own."""
        return [each for each in self.models or () if isinstance(each, Model)]

    @property
    def task_options(self) -> dict[str, Any]:
        return agreed_task_options(each.task_options for each in self._estimators)

    @property
    def capabilities(self) -> Capabilities:
        holds_rows = any(each.capabilities.holds_rows for each in self._estimators)
        return Capabilities(holds_rows=holds_rows, is_seeded=True, is_slow=True)

    def _members(self, n_rows: int, n_columns: int, task: Task) -> list[Model]:
        given = self.models or [
            name for name in default_models(task, n_rows, n_columns) if name != BASELINE
        ]
        return [model_named(each) if isinstance(each, str) else each for each in given]

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        require(not isinstance(self.models, str), "Give a blend's models as a list.")
        for given in self.models or ():
            require(
                isinstance(given, str | Model),
                f"A blend holds models' names and rowkin's own estimators, not {given!r}. Use "
                "scikit-learn's stacking for that one.",
            )
            require(given != BLEND, "A blend cannot hold a blend.")
        for member in self._members(0, len(info), task):
            require(member.supports(task), f"{member!r} cannot model {task.description}.")
            member.check(info, task)

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        members = self._members(len(features), len(features.info), task)
        by_name = {str(number): member.seeded(self._seed) for number, member in enumerate(members)}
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
    """A blend for counts and amounts."""


class BlendClassifier(Classifier, Blend):
    """A blend for classes."""
