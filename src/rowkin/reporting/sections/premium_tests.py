"""A premium on held-out policies: its scores, its rivals, and actual against expected."""

import pandas as pd

from rowkin.api.premium_result import ACTUAL_EXPECTED_FILE, Premium
from rowkin.diagnostics.premium import CURRENT, Validation
from rowkin.options.premium import TARIFF
from rowkin.options.study import BASELINE
from rowkin.prepare.features import spell
from rowkin.reporting.grids import text_table
from rowkin.reporting.page import Block, Section, TextTable
from rowkin.reporting.plots import charts
from rowkin.reporting.sections.perils import peril_grids
from rowkin.reporting.sections.segments import misfit_blocks, most_varied
from rowkin.reporting.wording import format_estimate
from rowkin.stats.intervals import Estimate

# Six rows of charts.
_MOST_DRAWN = 12
# More Lorenz curves could not be told apart.
_MOST_CURVES = 4


def held_out_sentences(validation: Validation) -> list[str]:
    """Whether the tariff beats a flat rate, each direct model and the current prices."""
    gini = validation.scores[TARIFF]["gini"]
    ranking = f"On held-out policies its Gini is {format_estimate(gini)}."
    # One vast claim can blur the deviance of a tariff that clearly ranks the risks.
    if not (validation.gains[BASELINE].low > 0 or gini.low > 0):
        ranking += " That is no evidence that it tells risks apart, so do not rely on its factors."
    names = sorted(validation.gains, key=lambda name: name != BASELINE)
    comparisons = [_comparison(validation, name) for name in names]
    return [ranking, *comparisons, *_forward_sentences(validation)]


def _comparison(validation: Validation, name: str) -> str:
    rivals = {BASELINE: "a flat rate", CURRENT: "the current prices, scaled to the same total"}
    rival = rivals.get(name, f"the direct Tweedie model ({name})")
    gain = validation.gains[name]
    change = f"by deviance: {gain.map(-1):+.1%}."
    if gain.low > 0 or gain.high < 0:
        return f"It {'beats' if gain.low > 0 else 'loses to'} {rival}, {change}"
    sentence = f"It cannot be told from {rival}, {change}"
    limited = validation.limited_gains[name]
    if limited.low > 0 or limited.high < 0:
        outcome = "wins" if limited.low > 0 else "loses"
        sentence += f" With the few largest claims limited, it {outcome}: {limited.map(-1):+.1%}."
    return sentence


def _forward_sentences(validation: Validation) -> list[str]:
    forward = validation.forward
    if forward is None:
        return []
    problem = validation.views.problem
    column = problem.all_columns[str(problem.spec.time)]
    start = spell(forward.start, is_date=column.kind == "date", is_time=column.kind == "time")
    is_sample = len(problem.frame) < problem.row_counts.labelled
    later = f"a random {forward.n_rows:,} of the later" if is_sample else "the later"
    return [
        f"As a test of its projection, it was also fitted only on the rows before {start}. Actual "
        f"over expected is then {format_estimate(forward.ratio)} in {later} ones."
    ]


def trust_section(premium: Premium) -> Section:
    validation = premium.validation
    views = validation.views
    rivals = [name for name in validation.gains if name != BASELINE]
    prices = premium.problem.spec.current
    frames = [
        views.lift(),
        views.lorenz(*[TARIFF, *rivals][:_MOST_CURVES]),
        *(views.double_lift(str(prices) if name == CURRENT else name) for name in rivals),
    ]
    method = (
        f"{validation.description} The rows of one policy stayed together, and the cap and every "
        "table were learned anew in each training set. The tariff was then fitted on all rows."
    )
    return Section("How far to trust it", [_scores_grid(validation), method, *charts(frames)])


def _scores_grid(validation: Validation) -> TextTable:
    has_periods = validation.by_period is not None
    names = {
        TARIFF: "the tariff",
        BASELINE: f"a flat rate{', with any trend' if has_periods else ''}",
    }
    rows = [
        {
            "model": names.get(name, name),
            **{metric: scores[metric] for metric in ("deviance", "gini", "balance")},
            "the tariff against it": _change(validation.gains.get(name)),
            "with claims limited": _change(validation.limited_gains.get(name)),
        }
        for name, scores in validation.scores.items()
    ]
    caption = (
        "Held-out policies, with 95% intervals. The deviance is a Tweedie's, of each policy's "
        "cost, and the balance is premiums over that cost. The last two columns give the change in "
        "deviance on the same policies, so they are the ones to judge by. In the very last, the "
        "largest thousandth of the claims, at least five, are cut down and spread over all."
    )
    return text_table("Scores", pd.DataFrame(rows), caption)


def _change(gain: Estimate | None) -> str:
    return f"{gain.map(-1):+.2%}" if gain else ""


def actual_expected_sections(premium: Premium) -> list[Section]:
    validation = premium.validation
    problem = premium.problem
    factors = [name for name in problem.schema.names if name != problem.spec.time]
    tables = {name: validation.actual_vs_expected(name) for name in factors}
    by_factor: list[Block] = [
        f"The columns along which premiums vary most. {ACTUAL_EXPECTED_FILE} has every column, for "
        "each peril.",
        *charts(tables[name] for name in most_varied(tables)[:_MOST_DRAWN]),
    ]
    misfits = misfit_blocks(problem, premium.scores, validation.worst_segments, validation.groups)
    return [
        Section("Actual against expected, by peril", peril_grids(validation.by_peril)),
        Section("Actual against expected, by period", charts([validation.by_period])),
        Section("Actual against expected, by factor", by_factor, folded=True),
        Section("Where it does worst", misfits),
    ]
