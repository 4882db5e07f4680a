"""Numbers, scores and findings in a reader's words."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rowkin.errors import listing
from rowkin.findings import LARGEST_IN_FULL, Finding, significant
from rowkin.stats.intervals import Estimate, Scores
from rowkin.tasks import Task
from rowkin.tasks.registry import METRICS

# An interval this narrow, beside its value, is only rounding error.
_NEGLIGIBLE_WIDTH = 1e-12
# Scores such as an AUC are customarily quoted to three decimals, however wide their interval.
_SMALL_SCORE = 10
_DECIMALS_OF_A_SMALL_SCORE = 3
# Beyond this, an exponent is easier to read than a row of digits.
_MOST_DECIMALS = 8
# The verdict only points to the findings, which name the rest.
_MOST_COLUMNS_NAMED = 3
# The kinds of finding whose own names would not read as English.
_FINDING_PHRASES = {
    "identifier": "a telling identifier",
    "reveals_target": "a giveaway of the target",
    "wild_cell": "a wild cell",
    "follow_up_time": "a follow-up time",
    "holds_rows": "the training rows in the model file",
}


def metric_name(metric: str) -> str:
    return METRICS[metric].label


def format_estimate(estimate: Estimate) -> str:
    """A value and its interval, to the digits that the interval warrants.

    >>> format_estimate(Estimate(0.80412, 0.7312, 0.8654))
    '0.804 (0.731 to 0.865)'
    >>> format_estimate(Estimate(15234.5, 14100.2, 16400.9))
    '15,234 (14,100 to 16,401)'
    """
    if not np.isfinite([estimate.value, estimate.low, estimate.high]).all():
        return "too few rows"
    size = abs(estimate.value)
    width = estimate.high - estimate.low
    if width <= _NEGLIGIBLE_WIDTH * size:
        return significant(estimate.value, 4)
    # Enough to show the width to two significant digits.
    decimals = int(np.ceil(-np.log10(width))) + 1
    fewest_decimals = _DECIMALS_OF_A_SMALL_SCORE if size < _SMALL_SCORE else 0
    decimals = max(decimals, fewest_decimals)
    if decimals > _MOST_DECIMALS or size >= LARGEST_IN_FULL:
        return f"{estimate:.3g}"
    return f"{estimate:z,.{decimals}f}"


def format_number(value: float, digits: int = 3) -> str:
    """A number to so many significant digits, but thousands in full. Nothing if it is missing.

    >>> format_number(0.12345), format_number(12345.6), format_number(np.nan)
    ('0.123', '12,346', '')
    """
    if np.isnan(value):
        return ""
    if abs(value) >= 1_000:
        return f"{value:,.0f}"
    return significant(value, digits)


def format_change(share: float | None) -> str:
    """A change, as a percentage with its sign. Nothing if it is unknown.

    >>> format_change(0.1234), format_change(-0.05), format_change(-1e-9), format_change(None)
    ('+12.3%', '−5.0%', '0.0%', '')
    """
    if share is None or np.isnan(share):
        return ""
    return f"{share:+z.1%}".replace("-", "−").replace("+0.0%", "0.0%")


def joined(words: Sequence[str], most: int | None = None) -> str:
    """A list in prose. Beyond the first `most`, the words are only counted.

    >>> joined(["a", "b", "c"]), joined(["a"]), joined([])
    ('a, b and c', 'a', '')
    >>> joined(["a", "b", "c", "d"], most=2)
    'a, b and 2 more'
    """
    if most is not None and len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def score_clause(task: Task, scores: Scores, baseline: Scores, time: str | None) -> str:
    """The end of a sentence, which sets the main score beside the baseline's."""
    metric = task.main_metrics[0]
    knowledge = f"knows only the trend over {time!r}" if time else "predicts alike for every row"
    # A baseline's R² is a hair from zero, and digits far below the score's own tell nothing.
    is_negligible = abs(baseline[metric].value) < 1e-3 * abs(scores[metric].value)
    reference = 0 if is_negligible else baseline[metric].value
    return (
        f"its {metric_name(metric)} is {format_estimate(scores[metric])}, against "
        f"{significant(reference, 4)} for a baseline that {knowledge}."
    )


def gain_sentence(task: Task, gain: Estimate) -> str:
    """Whether the share of the baseline's loss that a model avoids is more than luck."""
    loss = f"{metric_name(task.loss_name)} {task.loss_scope}".rstrip()
    if gain.low > 0:
        return (
            f"It lowers the baseline's {loss} by {gain.value:.1%} (95% interval {gain.low:.1%} to "
            f"{gain.high:.1%})."
        )
    standing = "clearly worse" if gain.high < 0 else "not clearly better"
    return (
        f"It is {standing} than that baseline: it changes the {loss} by "
        f"{gain.map(-1):+.1%}. Do not rely on it."
    )


def defect_sentences(findings: Sequence[Finding]) -> list[str]:
    """The serious findings in a line, if there are any."""
    columns_by_phrase: dict[str, list[str]] = defaultdict(list)
    for finding in findings:
        if finding.severity == "high":
            phrase = _FINDING_PHRASES.get(finding.kind, finding.kind.replace("_", " "))
            columns_by_phrase[phrase] += finding.columns
    if not columns_by_phrase:
        return []
    defects = [
        f"{phrase} ({listing(columns, _MOST_COLUMNS_NAMED)})" if columns else phrase
        for phrase, columns in columns_by_phrase.items()
    ]
    return [f"Take care over {joined(defects)}; the findings say more."]
