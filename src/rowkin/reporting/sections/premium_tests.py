"""A premium on held-out policies: its scores, its rivals, and actual against expected."""

import pandas as pd

from rowkin.api.premium_result import ACTUAL_EXPECTED_FILE, Premium
from rowkin.diagnostics.premium import CURRENT, Validation
from rowkin.models.premium.options import TARIFF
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
    gain = validation.gains[BASELINE]
    ranking = f"On held-out policies its Gini is {format_estimate(gini)}."
    sentences = [f"{ranking} {_comparison('a flat rate', gain)}"]
    # One vast claim can blur the deviance of a tariff that clearly ranks the risks.
    if not (gain.low > 0 or gini.low > 0):
        sentences[0] += " Do not rely on its factors."
    sentences += [
        _comparison(_rival(name), gain)
        for name, gain in validation.gains.items()
        if name != BASELINE
    ]
    return sentences + _forward_sentences(validation)


def _rival(name: str) -> str:
    if name == CURRENT:
        return "the current prices, scaled to the same total"
    return f"the Tweedie model {name!r}"


def _comparison(rival: str, gain: Estimate) -> str:
    verdict = (
        "It beats" if gain.low > 0 else "It loses to" if gain.high < 0 else "It cannot be told from"
    )
    return f"{verdict} {rival}: its deviance differs by {gain.map(-1):+.1%}."


def _forward_sentences(validation: Validation) -> list[str]:
    forward = validation.forward
    if forward is None:
        return []
    problem = validation.views.problem
    column = problem.all_columns[str(problem.spec.time)]
    start = spell(forward.start, is_date=column.kind == "date", is_time=column.kind == "time")
    return [
        f"Fitted only before {start}, it would have met an actual over expected cost of "
        f"{format_estimate(forward.ratio)} from then on."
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
    names = {TARIFF: "the tariff", BASELINE: "a flat rate"}
    rows = [
        {
            "model": names.get(name, name),
            **{metric: scores[metric] for metric in ("deviance", "gini", "balance")},
            "the tariff's deviance against it": (
                "" if name == TARIFF else f"{validation.gains[name].map(-1):+.2%}"
            ),
        }
        for name, scores in validation.scores.items()
    ]
    caption = (
        "Held-out policies, with 95% intervals. The deviance is a Tweedie's, of each policy's "
        "cost, and the balance is premiums over that cost. The last column compares on the same "
        "policies, so its interval is the one to judge by."
    )
    return text_table("Scores", pd.DataFrame(rows), caption)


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
        Section("Actual against expected, by factor", by_factor),
        Section("Where it does worst", misfits),
    ]
