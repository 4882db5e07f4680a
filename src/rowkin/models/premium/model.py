"""A premium as a model of each policy's total cost, so that it is compared as any other is."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rowkin.data.claims.netting import Claims
from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.models.premium.book import Book
from rowkin.models.premium.common_trend import with_common_trend
from rowkin.models.premium.peril import SEVERITY_TASK, PerilModels, fit_peril
from rowkin.models.sample import Sample
from rowkin.outcome import Outcome
from rowkin.predictors.perils import sum_of_perils
from rowkin.predictors.tables import Tables
from rowkin.prepare.features import Feature, Features
from rowkin.prepare.parts.rows import Rows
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
            if models.cover:
                models.cover.check(info, [models.frequency, models.severity, models.large])

    def learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        assert isinstance(outcome, PolicyCosts)
        rows = Sample.of(features, outcome, outcome.group).rows
        return self._priced(rows, self.claims.of_policies(outcome.position))

    def learn_rows(self, rows: Rows, task: Task) -> FitResult:
        """For rows in parts, which know their own positions among all the policies."""
        return self._priced(rows, self.claims)

    def _priced(self, rows: Rows, claims: Claims) -> FitResult:
        """Each peril is balanced and given its trend by itself, so the sum needs neither."""
        book = Book.of(rows, claims)
        tables = {
            peril: fit_peril(models, book.of_peril(peril), is_filed=False).tables
            if book.claims.counts[peril]
            else Tables(np.array([_NO_PREMIUM]))
            for peril, models in with_common_trend(self.perils, book).items()
        }
        return FitResult(sum_of_perils(tables))
