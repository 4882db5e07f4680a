"""What `premium` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rowkin.api.model import HoldsModel, LoadedModel
from rowkin.config.writing import STUDY_FILE, StudyFile
from rowkin.diagnostics.premium import Validation
from rowkin.diagnostics.relativities import RELATIVITIES_FILE, in_one_frame
from rowkin.diagnostics.views import Views
from rowkin.findings import Finding
from rowkin.handover.perils import PerilTariff, whole_tariff
from rowkin.handover.tariff import Tariff
from rowkin.models.premium.covers import Cover
from rowkin.options.premium import TARIFF
from rowkin.options.study import BASELINE, FitOptions
from rowkin.predictors.perils import ALL_PERILS
from rowkin.problem.problem import Problem
from rowkin.stats.intervals import Estimate, Scores

ACTUAL_EXPECTED_FILE = "actual_expected.csv"


@dataclass(frozen=True, repr=False, kw_only=True)
class Peril:
    """One peril's premium: `frequency` times `severity` times `large`, `balance` and `net_share`.

    Attributes
    ----------
    tariff
        That product, for one unit of exposure.
    frequency, severity
        The tariffs of claims for one unit of exposure, and of a claim's size up to the `cap`.
    large
        The tariff of the factor for what lies above the cap. Its mean is the `loading`.
    net_share
        What is left of the cost after the recoveries that exceed their own policy's claims.
    cover
        Which policies have bought the peril, if not all have. The others' premium is zero.
    relativities
        For each table, each cell's factor beside its exposure and its observed relativity.
    """

    tariff: Tariff
    frequency: Tariff
    severity: Tariff
    large: Tariff
    n_claims: int
    n_large: int
    total: float
    cap: float
    loading: Estimate
    balance: float
    net_share: float
    cover: Cover | None
    relativities: Mapping[str, pd.DataFrame]

    def summary(self) -> dict[str, Any]:
        keys = ("n_claims", "n_large", "total", "cap", "loading", "balance", "net_share")
        tables = {
            part: list(getattr(self, part).tables) for part in ("frequency", "severity", "large")
        }
        return {key: getattr(self, key) for key in keys} | {
            "cover": self.cover and str(self.cover),
            "tables": tables,
        }


@dataclass(frozen=True, repr=False, kw_only=True)
class Premium(HoldsModel):
    """A pure-premium tariff, its parts, and how it does on held-out policies.

    Attributes
    ----------
    perils
        The parts of each peril, by its name. Without perils there is one, named "".
    exposure
        That of all the policies.
    loading
        All amounts over capped amounts.
    validation
        The held-out `scores` and `gains`, and actual against expected by factor, peril and period.
    """

    model: LoadedModel
    perils: Mapping[str, Peril]
    exposure: float
    loading: Estimate
    validation: Validation
    findings: tuple[Finding, ...]
    options: FitOptions
    config: StudyFile

    def __repr__(self) -> str:
        return f"<Premium of {self.total:,.0f}: see .tariff, .perils and .validation>"

    @property
    def tariff(self) -> Tariff | PerilTariff:
        """The premium for one unit of exposure. It adds up to `total` on the policies."""
        return self._whole("tariff")

    @property
    def frequency(self) -> Tariff | PerilTariff:
        return self._whole("frequency")

    @property
    def severity(self) -> Tariff | PerilTariff:
        return self._whole("severity")

    @property
    def large(self) -> Tariff | PerilTariff:
        return self._whole("large")

    def _whole(self, part: str) -> Tariff | PerilTariff:
        return whole_tariff({name: getattr(peril, part) for name, peril in self.perils.items()})

    @property
    def cap(self) -> float | dict[str, float]:
        """With perils, that of each."""
        caps = {name: peril.cap for name, peril in self.perils.items()}
        return caps.get(ALL_PERILS, caps)

    @property
    def total(self) -> float:
        """The actual amounts, net of recoveries."""
        return sum(peril.total for peril in self.perils.values())

    @property
    def balance(self) -> float:
        """The further factor that makes the premiums add up to `total`."""
        return self.total / float(
            np.sum([each.total / each.balance for each in self.perils.values()])
        )

    @property
    def problem(self) -> Problem:
        return self.views.problem

    @property
    def views(self) -> Views:
        """Lift and the other tables of held-out premiums. `rowkin.plot` draws them."""
        return self.validation.views

    @property
    def scores(self) -> Scores:
        """The tariff's, on held-out policies."""
        return self.validation.scores[TARIFF]

    @property
    def gain(self) -> Estimate:
        """The share of a flat rate's held-out deviance that the tariff avoids."""
        return self.validation.gains[BASELINE]

    @cached_property
    def relativities(self) -> pd.DataFrame | None:
        """Each cell of each table: its exposure, its observed relativity and its factor."""
        by_peril = [peril.relativities for peril in self.perils.values()]
        return in_one_frame({name: frame for each in by_peril for name, frame in each.items()})

    def files(self) -> dict[str, Any]:
        return {
            **self.model.files(),
            STUDY_FILE: self.config,
            **self.tariff.files(),
            RELATIVITIES_FILE: self.relativities,
            ACTUAL_EXPECTED_FILE: self.validation.by_factor(),
        }

    def summary(self) -> dict[str, Any]:
        validation = self.validation
        figures = {key: getattr(self, key) for key in ("cap", "loading", "balance", "total")}
        return figures | {
            "perils": {name or "all": peril.summary() for name, peril in self.perils.items()},
            "filing": self.model.filing,
            "evaluation": validation.description,
            "scores": self.scores,
            "gain": self.gain,
            "models": validation.scores,
            "gain_over": validation.gains,
            "limited_gain_over": validation.limited_gains,
            "by_peril": validation.by_peril,
            "by_period": validation.by_period,
            "forward": validation.forward,
            "groups": validation.groups,
            "worst_segments": validation.worst_segments,
            "instructions": self.tariff.instructions,
            "findings": [finding.summary() for finding in self.findings],
        }
