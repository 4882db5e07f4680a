"""What `evaluate` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from rowkin.api.model import LoadedModel
from rowkin.conformal.coverage import Coverage
from rowkin.data.schema import Column
from rowkin.diagnostics.drift import Drift
from rowkin.diagnostics.later import actual_vs_expected
from rowkin.diagnostics.paper.paper import Cohort, Paper, validation_paper
from rowkin.errors import require, suggestion
from rowkin.findings import Finding
from rowkin.outcome import OutOfFold
from rowkin.persistence.recalibration import RECALIBRATED_FILE
from rowkin.persistence.saved import SavedModel
from rowkin.scoring.level import Level
from rowkin.stats.intervals import Estimate, Scores


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluation:
    """How a saved model does on later rows. Intervals are of 95%.

    Attributes
    ----------
    scores, baseline
        The model's scores and its baseline's.
    gain
        The share of the baseline's loss that the model avoids.
    levels
        The observed and the expected rate: one, or one for each of several classes.
    coverage
        How often its prediction intervals or sets held the outcome, if it has any.
    drift
        For each input, how far it has moved since training. Empty for an older model file.
    periods
        The time column of the rows that were scored, if there is one.
    by_peril
        For a premium of several perils, given its claims: the actual and expected cost of each.
    recalibrated
        The model moved to fit these rows, if that was asked for. It has `predict` and `save`.
    """

    model: SavedModel
    name: str
    scores: Scores
    baseline: Scores
    gain: Estimate
    levels: list[Level]
    coverage: Coverage | None
    drift: list[Drift]
    predicted: OutOfFold
    cohort: Cohort
    periods: tuple[Column, pd.Series] | None
    findings: tuple[Finding, ...]
    by: tuple[str, ...] = ()
    by_peril: pd.DataFrame | None = None
    recalibrated: LoadedModel | None = None

    def __repr__(self) -> str:
        return f"<Evaluation of {self.name}: see .scores>"

    @property
    def frame(self) -> pd.DataFrame:
        """The inputs of the rows that were scored."""
        return self.cohort.frame

    @cached_property
    def paper(self) -> Paper | None:
        """The tables and curves of an external validation, if the target is a risk."""
        return validation_paper(self.cohort, self.model, self.predicted, self.by, self.recalibrated)

    @property
    def observed_over_expected(self) -> Estimate:
        """The actual total over the predicted one. Of several classes, that of the rarest."""
        return self.levels[0].ratio

    def actual_vs_expected(self, column: str) -> pd.DataFrame:
        """The actual and the predicted rate in each band of an input. `rowkin.plot` draws it."""
        names = self.model.schema.names
        require(column in names, f"The model has no input {column!r}. {suggestion(column, names)}")
        return self._by_band(self.model.schema[column], self.frame[column])

    @cached_property
    def by_period(self) -> pd.DataFrame | None:
        """The same along the time column, if there is one."""
        return self._by_band(*self.periods) if self.periods else None

    def _by_band(self, column: Column, cells: pd.Series) -> pd.DataFrame:
        has_exposure = self.model.exposure is not None
        return actual_vs_expected(
            self.model.task, self.predicted, column, cells, has_exposure=has_exposure
        )

    def files(self) -> dict[str, Any]:
        return self.recalibrated.files(RECALIBRATED_FILE) if self.recalibrated else {}

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "rows": len(self.predicted.rows),
            "observed_over_expected": self.observed_over_expected,
            "levels": self.levels,
            "scores": self.scores,
            "baseline": self.baseline,
            "gain": self.gain,
            "coverage": self.coverage.summary() if self.coverage else None,
            "by_period": self.by_period,
            "by_peril": self.by_peril,
            "drift": {
                each.column: {"moved": each.moved, "has_drifted": each.has_drifted}
                for each in self.drift
            },
            "findings": [each.summary() for each in self.findings],
            "paper": self.paper.summary() if self.paper else None,
            "recalibration": self.recalibrated.recalibration if self.recalibrated else None,
        }
