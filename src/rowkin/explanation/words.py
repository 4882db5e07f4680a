"""One prediction in a sentence. There may be millions, so each is made of plain numbers."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rowkin.explanation.reasons import NEGLIGIBLE, Reason, Reasons
from rowkin.families.scales import Scale
from rowkin.findings import significant

# Just below the overflow of double precision.
_LARGEST_LOG = 700


def times(log_factor: float) -> str:
    """A factor to two digits, or three where it is just above 1.

    >>> tuple(times(math.log(factor)) for factor in (3, 0.8, 1.04, 1234))
    ('3.0', '0.80', '1.04', '1,234')
    """
    factor = math.exp(min(max(log_factor, -_LARGEST_LOG), _LARGEST_LOG))
    if 10 <= factor < 1e6:
        return f"{factor:,.0f}"
    digits = 3 if 1 <= factor < 1.2 else 2
    return f"{factor:#.{digits}g}"


def sized(contribution: float, *, is_multiplicative: bool) -> str:
    """A contribution as a factor, or as an amount to add."""
    if is_multiplicative:
        return f"× {times(contribution)}"
    return significant(contribution, 4, signed=True)


def against_average(total: float, scale: Scale) -> str:
    """Where the total of its contributions puts a row.

    >>> from rowkin.families.scales import IDENTITY, LOG
    >>> against_average(math.log(2), LOG), against_average(-2, IDENTITY)
    ('2.0 times the average', '2 below the average')
    """
    if scale.is_multiplicative:
        return f"{times(total)} times the average"
    side = "above" if total >= 0 else "below"
    return f"{significant(abs(total), 4)} {side} the average"


def risk_sentence(name: str, risk: float, typical: float, reasons: Reasons) -> str:
    """A risk against a typical one. Their difference is shared out as the contributions are.

    >>> reasons = Reasons(1.0, [Reason("age", "81", 1.0)], offset=None)
    >>> risk_sentence("risk of death", 0.4, 0.2, reasons)  # doctest: +ELLIPSIS
    'The risk of death is 40.0%, against 20.0% for a typical row, mainly because age is 81 (+20...'
    """
    total = reasons.total
    # Where the contributions cancel, the slope is that of a risk in its log odds.
    slope = (risk - typical) / total if abs(total) > NEGLIGIBLE else risk * (1 - risk)
    # One decimal of a percentage, or enough for two digits of a small risk.
    decimals = max(1, -1 - math.floor(math.log10(max(NEGLIGIBLE, risk, typical))))

    def in_points(contribution: float) -> str:
        return f"{100 * slope * contribution:+.{decimals}f} points"

    clauses = _clauses(reasons, in_points).replace(" points)", " percentage points)", 1)
    return (
        f"The {name} is {_percentage(risk, decimals)}, against {_percentage(typical, decimals)} "
        f"for a typical row{clauses}."
    )


def _percentage(risk: float, decimals: int) -> str:
    """No prediction is certain, so none is rounded to 0% or to 100%."""
    least = 10 ** -(decimals + 2)
    if risk < least:
        return f"under {least:.{decimals}%}"
    return f"over {1 - least:.{decimals}%}" if risk > 1 - least else f"{risk:.{decimals}%}"


def because(reasons: Reasons, scale: Scale) -> str:
    """The end of a sentence, with each contribution as a factor or an amount.

    >>> from rowkin.families.scales import LOG
    >>> cause, offset = Reason("Bonus", "62", math.log(3)), Reason("Region", "R24", math.log(0.8))
    >>> because(Reasons(math.log(2.4), [cause], offset), LOG)
    ', mainly because Bonus is 62 (× 3.0), offset by Region R24 (× 0.80)'
    """
    return _clauses(reasons, partial(sized, is_multiplicative=scale.is_multiplicative))


def _clauses(reasons: Reasons, size: Callable[[float], str]) -> str:
    def value_and_size(reason: Reason) -> str:
        return f"{reason.value} ({size(reason.contribution)})"

    clauses = ""
    if reasons.causes:
        named = [f"{cause.column} is {value_and_size(cause)}" for cause in reasons.causes]
        clauses += f", mainly because {' and '.join(named)}"
    if reasons.offset:
        clauses += f", offset by {reasons.offset.column} {value_and_size(reasons.offset)}"
    return clauses


def bayes_sentence(evidence: Mapping[Any, Any], posterior: float, clauses: str) -> str:
    """Bayes' rule in odds, from one row of a classifier's evidence and the `because` of it."""
    # Odds of zero have no logarithm.
    prior_odds = times(math.log(evidence["prior_odds"] + 1e-300))
    likelihood_ratio = times(math.log(evidence["likelihood_ratio"] + 1e-300))
    sentence = (
        f"Prior odds of {evidence['class']} of {prior_odds}, times a likelihood ratio of "
        f"{likelihood_ratio}, give a chance of {posterior:.1%}{clauses}."
    )
    if evidence["unusual"]:
        sentence += " This row is unlikely under every class."
    return sentence
