"""Blend, choose and set thresholds on validation rows; then predict the test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rowkin.families import Family, Outcome
from rowkin.models.stacking import fit_stacking_weights
from rowkin.options.study import Threshold
from rowkin.predictors.fitted import combine
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.scoring.metrics import OutOfFold
from rowkin.scoring.splits import CVPlan, Holdout
from rowkin.selection.candidates import Candidates
from rowkin.selection.folds import FoldFit


@dataclass(frozen=True)
class Choice:
    """What one set of validation rows decided. `mixture` is the blend's constant and weights."""

    chosen: str
    losses: dict[str, float]
    thresholds: dict[str, float]
    mixture: tuple[Array, Array] | None


@dataclass(frozen=True)
class CVPredictions:
    """The held-out predictions of every model on every split of a plan."""

    problem: Problem
    plan: CVPlan
    candidates: Candidates
    fits: Sequence[Mapping[str, FoldFit]]
    threshold: Threshold

    def _linear_predictors(self, parts: Sequence[Holdout]) -> dict[str, Array]:
        places = [np.searchsorted(self.plan.splits[part.split].held, part.rows) for part in parts]
        return {
            name: np.concatenate(
                [
                    self.fits[part.split][name].linear_predictor[at]
                    for part, at in zip(parts, places, strict=True)
                ]
            )
            for name in self.candidates.models
        }

    def choose(self, parts: Sequence[Holdout]) -> Choice:
        family, linear_predictors, mixture = (
            self.problem.family,
            self._linear_predictors(parts),
            None,
        )
        rows = np.concatenate([part.rows for part in parts])
        outcome = self.problem.outcome.take(rows)
        # Repeats show each row several times, but that is no more evidence.
        outcome = Outcome(
            outcome.y, outcome.weight / np.bincount(rows)[rows], outcome.exposure, outcome.group
        )
        if members := [linear_predictors[name] for name in self.candidates.blended]:
            mixture = fit_stacking_weights(members, outcome, family)
            linear_predictors["blend"] = _cross_fitted(members, outcome, family)
        losses = {
            name: float(
                np.average(
                    family.loss(outcome.y, linear_predictor, outcome.exposure),
                    weights=outcome.weight,
                )
            )
            for name, linear_predictor in linear_predictors.items()
        }
        thresholds = {
            name: self._threshold(linear_predictor, outcome)
            for name, linear_predictor in linear_predictors.items()
        }
        chosen = min(
            self.candidates.eligible, key=lambda name: np.nan_to_num(losses[name], nan=np.inf)
        )
        return Choice(chosen, losses, thresholds, mixture)

    def _threshold(self, linear_predictor: Array, outcome: Outcome) -> float:
        positive = outcome.y == 1
        if not self.threshold.is_recall:
            return self.threshold.value
        if not positive.any():
            return 0.0
        chances = self.problem.family.inverse_link(linear_predictor[positive])[:, 0]
        missed = 1 - self.threshold.value
        return float(
            np.quantile(chances, missed, method="inverted_cdf", weights=outcome.weight[positive])
        )

    def decide(self) -> tuple[Choice, list[OutOfFold], dict[str, list[OutOfFold]]]:
        """The choice for the saved model, then what `test` gives under each trial's own choice."""
        with single_threaded():
            choices = [self.choose(outer.validation) for outer in self.plan.outer_folds]
            final = self.choose(self.plan.validation) if choices[1:] else choices[0]
        return final, *self.test(choices)

    def test(self, choices: Sequence[Choice]) -> tuple[list[OutOfFold], dict[str, list[OutOfFold]]]:
        """Test predictions for each repeat: of the whole procedure, and of each model."""
        linear_predictors = []
        for outer, choice in zip(self.plan.outer_folds, choices, strict=True):
            linear_predictors.append(self._linear_predictors([outer.test]))
            if choice.mixture:
                linear_predictors[-1]["blend"] = combine(
                    *choice.mixture,
                    [linear_predictors[-1][name] for name in self.candidates.blended],
                )

        def gather(name: str | None, repeat: int) -> OutOfFold:
            folds = [k for k, outer in enumerate(self.plan.outer_folds) if outer.repeat == repeat]
            names = [name or choices[k].chosen for k in folds]
            parts = [self.plan.outer_folds[k].test.rows for k in folds]
            order = np.argsort(np.concatenate(parts))
            rows = np.concatenate(parts)[order]
            fold = np.repeat(np.arange(len(folds)), [len(part) for part in parts])[order]
            linear_predictor = np.concatenate(
                [linear_predictors[k][each] for k, each in zip(folds, names, strict=True)]
            )
            thresholds = np.array(
                [choices[k].thresholds[each] for k, each in zip(folds, names, strict=True)]
            )
            return OutOfFold(
                rows,
                self.problem.outcome.take(rows),
                linear_predictor[order],
                fold,
                thresholds[fold],
            )

        repeats = range(self.plan.repeats)
        by_model = {
            name: [gather(name, repeat) for repeat in repeats] for name in self.candidates.names
        }
        return [gather(None, repeat) for repeat in repeats], by_model


def _cross_fitted(members: Sequence[Array], outcome: Outcome, family: Family) -> Array:
    """The blend's link with weights found on other rows, so that it competes on equal terms."""
    part = np.unique(outcome.group, return_inverse=True)[1] % 3
    linear_predictor = np.mean(members, 0)
    for each in np.unique(part) if part.any() else ():
        held = part == each
        mixture = fit_stacking_weights(
            [member[~held] for member in members], outcome.take(~held), family
        )
        linear_predictor[held] = combine(*mixture, [member[held] for member in members])
    return linear_predictor
