"""A premium as a model of each policy's total cost, so that it is compared as any other is."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rowkin.data.claims.netting import Claims
from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.models.premium.common_trend import with_common_trend
from rowkin.models.premium.peril import SEVERITY_TASK, PerilModels, fit_peril
from rowkin.models.sample import Sample
from rowkin.outcome import Outcome
from rowkin.predictors.perils import sum_of_perils
from rowkin.predictors.tables import Tables
from rowkin.prepare.features import Feature, Features
from rowkin.records import Array
from rowkin.tasks import Task

# The logarithm of the premium of a peril that has no claim in a fold's training rows.
_NO_PREMIUM = -30.0


@dataclass(frozen=True, kw_only=True)
class PolicyCosts(Outcome):
    """`position` is each row's among the policies that the claims refer to."""

    position: Array


@dataclass(kw_only=True, repr=False, eq=False)
class PremiumModel(Model):
    """It holds the claims of all policies, and a fit reads only those of its own rows."""

    claims: Claims
    perils: Mapping[str, PerilModels]

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(has_tariff=True, is_slow=True)

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        for models in self.perils.values():
            models.frequency.check(info, models.count_task)
            models.severity.check(info, SEVERITY_TASK)
            if models.large is not None:
                models.large.check(info, SEVERITY_TASK)

    def learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        """Each peril is balanced and given its trend by itself, so the sum needs neither."""
        assert isinstance(outcome, PolicyCosts)
        claims = self.claims.of_policies(outcome.position)
        policies = Sample.of(features, outcome, outcome.group)
        tables = {
            peril: fit_peril(models, policies, own, is_filed=False).tables
            if len(own := claims.of_peril(peril))
            else Tables(np.array([_NO_PREMIUM]))
            for peril, models in with_common_trend(self.perils, policies, claims).items()
        }
        return FitResult(sum_of_perils(tables))
