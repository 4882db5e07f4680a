"""Whether there were rows enough: to develop a model, or to validate one.

References
----------
Riley, Debray, Collins, Archer, Ensor, van Smeden and Snell (2021). Minimum sample size for external
validation of a clinical prediction model with a binary outcome. Statistics in Medicine 40.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowkin.diagnostics.paper.risks import Risks
from rowkin.outcome import Outcome, OutOfFold
from rowkin.prepare.features import Feature
from rowkin.stats.sample_size import rows_for_optimism, rows_for_shrinkage
from rowkin.tasks.risk import RiskQuestion

# The share of the greatest R² that Riley and others advise assuming, where nothing else is known.
_CAUTIOUS_SHARE = 0.15
# A smaller R² cannot be told from none, and would ask for any number of rows.
_LEAST_R_SQUARED = 1e-4
# The widths of the 95% intervals at which a validation is usually aimed.
_WIDTHS = {
    "observed_over_expected": ("Observed over expected", 0.2),
    "calibration_slope": ("The calibration slope", 0.3),
    "auc": ("The AUC", 0.1),
}


@dataclass(frozen=True, kw_only=True)
class SampleSize:
    """The rows that there were, and those that each criterion asks for.

    Attributes
    ----------
    criteria
        A row for each, with the `rows needed`. In development there is a second such column, for
        a cautious R². A criterion that the rows cannot judge has NaN.
    r_squared
        Cox and Snell's, on held-out rows.
    """

    n_rows: int
    n_events: int
    criteria: pd.DataFrame
    n_parameters: int | None = None
    r_squared: float | None = None

    @property
    def needed(self) -> int | None:
        """By the strictest criterion, or None if one cannot be judged."""
        needed = self.criteria["rows needed"]
        return None if needed.isna().any() else int(needed.max())


def count_parameters(features: Sequence[Feature]) -> int:
    """Those of a regression: one for each level but the first, each number and its gaps."""
    return sum(
        1 + each.has_gaps if each.levels is None else max(len(each.levels) - 1, 0)
        for each in features
    )


def for_development(
    question: RiskQuestion,
    outcome: Outcome,
    n_parameters: int,
    *,
    model: Sequence[OutOfFold],
    baseline: Sequence[OutOfFold],
) -> SampleSize:
    """Riley's three criteria, at the R² by which the `model` beats the `baseline`."""
    planning = question.planning(outcome)
    greatest = planning.greatest_r_squared

    def mean_loss(repeats: Sequence[OutOfFold]) -> float:
        losses = np.mean([question.losses(each) for each in repeats], axis=0)
        return float(np.average(losses, weights=repeats[0].outcome.weight))

    def rows_needed(r_squared: float) -> list[float]:
        # The formula has no answer for an R² as large as the shrinkage.
        if not _LEAST_R_SQUARED < r_squared < min(greatest, 0.9):
            return [np.nan, np.nan, planning.rows_for_overall_risk]
        return [
            rows_for_shrinkage(n_parameters, r_squared),
            rows_for_optimism(n_parameters, r_squared, greatest),
            planning.rows_for_overall_risk,
        ]

    r_squared = -math.expm1(2 * (mean_loss(model) - mean_loss(baseline)))
    criteria = {
        "criterion": [
            "Effects need shrinking by at most 10%",
            "Nagelkerke's R² is overstated by at most 0.05",
            "The overall risk is known to within 0.05",
        ],
        "rows needed": rows_needed(r_squared),
        "at a cautious R²": rows_needed(_CAUTIOUS_SHARE * greatest),
    }
    return SampleSize(
        n_rows=len(outcome),
        n_events=planning.n_events,
        criteria=pd.DataFrame(criteria),
        n_parameters=n_parameters,
        r_squared=r_squared,
    )


def for_validation(risks: Risks) -> SampleSize:
    """The rows at which each interval would be narrow enough, going by its width here."""
    n_rows = len(risks.outcome)
    rows = []
    for name, (label, wanted) in _WIDTHS.items():
        score = risks.scores[name]
        needed = np.ceil(n_rows * ((score.high - score.low) / wanted) ** 2)
        rows.append((f"{label} has an interval at most {wanted} wide", needed))
    criteria = pd.DataFrame(rows, columns=["criterion", "rows needed"])
    return SampleSize(n_rows=n_rows, n_events=risks.n_events, criteria=criteria)
