"""Blend, choose and set thresholds on validation rows; then predict the test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rowkin.families import Family, Outcome
from rowkin.models.mixing import fit_mixture
from rowkin.parallel import single_threaded
from rowkin.predictors.fitted import combine
from rowkin.problem.posing import Problem
from rowkin.records import Array
from rowkin.scoring.metrics import Predicted
from rowkin.scoring.splits import Held, Plan
from rowkin.settings import Threshold
from rowkin.study.entrants import Entrants
from rowkin.study.folds import Fit


@dataclass(frozen=True)
class Choice:
    """What one set of validation rows decided. `mixture` is the blend's constant and weights."""

    chosen: str
    losses: dict[str, float]
    thresholds: dict[str, float]
    mixture: tuple[Array, Array] | None


@dataclass(frozen=True)
class Contest:
    """The held-out predictions of every model on every split of a plan."""

    problem: Problem
    plan: Plan
    entrants: Entrants
    fits: Sequence[Mapping[str, Fit]]
    threshold: Threshold

    def _links(self, parts: Sequence[Held]) -> dict[str, Array]:
        places = [np.searchsorted(self.plan.splits[part.split].held, part.rows) for part in parts]
        return {
            name: np.concatenate(
                [
                    self.fits[part.split][name].link[at]
                    for part, at in zip(parts, places, strict=True)
                ]
            )
            for name in self.entrants.models
        }

    def choose(self, parts: Sequence[Held]) -> Choice:
        family, links, mixture = self.problem.family, self._links(parts), None
        rows = np.concatenate([part.rows for part in parts])
        outcome = self.problem.outcome.take(rows)
        # Repeats show each row several times, but that is no more evidence.
        outcome = Outcome(
            outcome.y, outcome.weight / np.bincount(rows)[rows], outcome.exposure, outcome.group
        )
        if members := [links[name] for name in self.entrants.blended]:
            mixture = fit_mixture(members, outcome, family)
            links["blend"] = _cross_fitted(members, outcome, family)
        losses = {
            name: float(
                np.average(family.loss(outcome.y, link, outcome.exposure), weights=outcome.weight)
            )
            for name, link in links.items()
        }
        thresholds = {name: self._threshold(link, outcome) for name, link in links.items()}
        chosen = min(
            self.entrants.eligible, key=lambda name: np.nan_to_num(losses[name], nan=np.inf)
        )
        return Choice(chosen, losses, thresholds, mixture)

    def _threshold(self, link: Array, outcome: Outcome) -> float:
        positive = outcome.y == 1
        if not self.threshold.is_recall:
            return self.threshold.value
        if not positive.any():
            return 0.0
        chances = self.problem.family.rate(link[positive])[:, 0]
        missed = 1 - self.threshold.value
        return float(
            np.quantile(chances, missed, method="inverted_cdf", weights=outcome.weight[positive])
        )

    def decide(self) -> tuple[Choice, list[Predicted], dict[str, list[Predicted]]]:
        """The choice for the saved model, then what `test` gives under each trial's own choice."""
        with single_threaded():
            choices = [self.choose(trial.validation) for trial in self.plan.trials]
            final = self.choose(self.plan.validation) if choices[1:] else choices[0]
        return final, *self.test(choices)

    def test(self, choices: Sequence[Choice]) -> tuple[list[Predicted], dict[str, list[Predicted]]]:
        """Test predictions for each repeat: of the whole procedure, and of each model."""
        links = []
        for trial, choice in zip(self.plan.trials, choices, strict=True):
            links.append(self._links([trial.test]))
            if choice.mixture:
                links[-1]["blend"] = combine(
                    *choice.mixture, [links[-1][name] for name in self.entrants.blended]
                )

        def gather(name: str | None, repeat: int) -> Predicted:
            folds = [k for k, trial in enumerate(self.plan.trials) if trial.repeat == repeat]
            names = [name or choices[k].chosen for k in folds]
            parts = [self.plan.trials[k].test.rows for k in folds]
            order = np.argsort(np.concatenate(parts))
            rows = np.concatenate(parts)[order]
            fold = np.repeat(np.arange(len(folds)), [len(part) for part in parts])[order]
            link = np.concatenate([links[k][each] for k, each in zip(folds, names, strict=True)])
            thresholds = np.array(
                [choices[k].thresholds[each] for k, each in zip(folds, names, strict=True)]
            )
            return Predicted(
                rows, self.problem.outcome.take(rows), link[order], fold, thresholds[fold]
            )

        repeats = range(self.plan.repeats)
        by_model = {
            name: [gather(name, repeat) for repeat in repeats] for name in self.entrants.names
        }
        return [gather(None, repeat) for repeat in repeats], by_model


def _cross_fitted(members: Sequence[Array], outcome: Outcome, family: Family) -> Array:
    """The blend's link with weights found on other rows, so that it competes on equal terms."""
    part = np.unique(outcome.group, return_inverse=True)[1] % 3
    link = np.mean(members, 0)
    for each in np.unique(part) if part.any() else ():
        held = part == each
        mixture = fit_mixture([member[~held] for member in members], outcome.take(~held), family)
        link[held] = combine(*mixture, [member[held] for member in members])
    return link
