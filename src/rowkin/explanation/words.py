"""One prediction in a sentence."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from rowkin.data.schema import Column
from rowkin.families.scales import Scale
from rowkin.prepare.features import spell

# A sentence that names every column explains nothing. So it has one or two causes, the second only
# if it is of some size beside the first, and it names an offset only if that is of some size too.
_MOST_CAUSES = 2
_LEAST_CAUSE = 0.3
_LEAST_OFFSET = 0.15
# A smaller share of the largest contribution is rounding error.
_NEGLIGIBLE = 1e-9
# A cell of free text must not swamp the sentence.
_LONGEST_VALUE = 40
# Just below the overflow of double precision.
_LARGEST_LOG = 700


def spell_cell(column: Column, value: object) -> str:
    if pd.isna(value):
        return "empty"
    if not column.is_numeric:
        return str(value)
    number = float(value)  # type: ignore[arg-type]
    label = spell(number, is_date=column.kind == "date", is_time=column.kind == "time")
    if column.kind == "date" and number % 1:
        return f"{label} {spell(number % 1, is_time=True)}"
    return label


def times(log_factor: float) -> str:
    """A factor to two digits, or three where it is just above 1.

    >>> times(np.log(3)), times(np.log(0.8)), times(np.log(1.04)), times(np.log(1234))
    ('3.0', '0.80', '1.04', '1,234')
    """
    factor = float(np.exp(np.clip(log_factor, -_LARGEST_LOG, _LARGEST_LOG)))
    if 10 <= factor < 1e6:
        return f"{factor:,.0f}"
    digits = 3 if 1 <= factor < 1.2 else 2
    return f"{factor:#.{digits}g}"


def sized(contribution: float, *, is_multiplicative: bool) -> str:
    """A contribution as a factor, or as an amount to add."""
    return f"× {times(contribution)}" if is_multiplicative else f"{contribution:+,.4g}"


def against_average(total: float, scale: Scale) -> str:
    """Where the total of its contributions puts a row.

    >>> from rowkin.families.scales import IDENTITY, LOG
    >>> against_average(np.log(2), LOG), against_average(-2, IDENTITY)
    ('2.0 times the average', '2 below the average')
    """
    if scale.is_multiplicative:
        return f"{times(total)} times the average"
    side = "above" if total >= 0 else "below"
    return f"{abs(total):,.4g} {side} the average"


def risk_sentence(name: str, risk: float, typical: float, steps: pd.DataFrame, scale: Scale) -> str:
    """A risk against a typical one. Their difference is shared out as the contributions are.

    >>> from rowkin.families.scales import LOG_ODDS
    >>> steps = pd.DataFrame({"value": ["81"], "contribution": [1.0]}, index=["age"])
    >>> risk_sentence("risk of death", 0.4, 0.2, steps, LOG_ODDS)  # doctest: +ELLIPSIS
    'The risk of death is 40.0%, against 20.0% for a typical row, mainly because age is 81 (+20...'
    """
    total = steps["contribution"].sum()
    # Where the contributions cancel, the slope is that of a risk in its log odds.
    slope = (risk - typical) / total if abs(total) > _NEGLIGIBLE else risk * (1 - risk)
    # One decimal of a percentage, or enough for two digits of a small risk.
    decimals = max(1, -1 - int(np.floor(np.log10(max(risk, typical, _NEGLIGIBLE)))))

    def in_points(contribution: float) -> str:
        return f"{100 * slope * contribution:+.{decimals}f} points"

    because = reasons(steps, scale, in_points).replace(" points)", " percentage points)", 1)
    return (
        f"The {name} is {_percentage(risk, decimals)}, against {_percentage(typical, decimals)} "
        f"for a typical row{because}."
    )


def _percentage(risk: float, decimals: int) -> str:
    """No prediction is certain, so none is rounded to 0% or to 100%."""
    least = 10 ** -(decimals + 2)
    if risk < least:
        return f"under {least:.{decimals}%}"
    return f"over {1 - least:.{decimals}%}" if risk > 1 - least else f"{risk:.{decimals}%}"


def reasons(steps: pd.DataFrame, scale: Scale, size: Callable[[float], str] | None = None) -> str:
    """Name the largest one or two causes of the net move, and the largest against it.

    `steps` has each column's `value` as text and its `contribution`. `size` words a contribution,
    if not as a factor or an amount.

    >>> from rowkin.families.scales import LOG
    >>> steps = pd.DataFrame({"value": ["62", "R24"], "contribution": np.log([3, 0.8])})
    >>> reasons(steps.set_axis(["BonusMalus", "Region"]), LOG)
    ', mainly because BonusMalus is 62 (× 3.0), offset by Region R24 (× 0.80)'
    """
    if steps.empty:
        return ""
    size = size or partial(sized, is_multiplicative=scale.is_multiplicative)
    contributions = steps["contribution"].to_numpy()
    along_move = contributions if contributions.sum() >= 0 else -contributions
    order = np.argsort(-along_move, kind="stable")
    largest = np.abs(contributions).max(initial=1e-12)
    least_cause = _LEAST_CAUSE * along_move.max()

    def value_and_size(index: int) -> str:
        value = steps["value"].iloc[index][:_LONGEST_VALUE]
        return f"{value} ({size(contributions[index])})"

    clauses = ""
    if least_cause > _NEGLIGIBLE * largest:
        causes = [index for index in order[:_MOST_CAUSES] if along_move[index] > least_cause]
        named = [f"{steps.index[index]} is {value_and_size(index)}" for index in causes]
        clauses += f", mainly because {' and '.join(named)}"
    offset = order[-1]
    if along_move[offset] < -_LEAST_OFFSET * largest:
        clauses += f", offset by {steps.index[offset]} {value_and_size(offset)}"
    return clauses


def bayes_sentence(evidence: pd.Series, posterior: float, because: str) -> str:
    """Bayes' rule in odds, from one row of a classifier's evidence and its `reasons`."""
    prior_odds = times(np.log(evidence["prior_odds"]))
    likelihood_ratio = times(np.log(evidence["likelihood_ratio"] + 1e-300))
    sentence = (
        f"Prior odds of {evidence['class']} of {prior_odds}, times a likelihood ratio of "
        f"{likelihood_ratio}, give a chance of {posterior:.1%}{because}."
    )
    if evidence["unusual"]:
        sentence += " This row is unlikely under every class."
    return sentence
