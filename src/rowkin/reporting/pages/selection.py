"""The report of `select`."""

import pandas as pd

from rowkin.api.select import Selection
from rowkin.findings import counted
from rowkin.reporting.charts.selection import relevance_chart, stability_chart
from rowkin.reporting.columns import column_grid
from rowkin.reporting.grids import component_grid
from rowkin.reporting.page import Page, Section, TextTable
from rowkin.reporting.wording import joined
from rowkin.spelling import option

# These bound the size of the page. ranking.csv has every column.
_MOST_NAMED = 25
_MOST_PRINTED = 300
# It matches the 95% intervals of every other report.
_SIGNIFICANCE = 0.05
# Within the range of 0.6 to 0.9 that Meinshausen and Bühlmann (2010) advise.
_STABLE_SHARE = 0.8
_SCORE_NAMES = {
    "mi": "mutual information, nats",
    "chi2": "chi-squared, as a normal deviate",
    "f": "F, as a normal deviate",
    "rfe": "share of the elimination survived",
}
_NUMBER_FORMATS = {"score": "{:.3g}", "picked": "{:.0%}", "shuffled": "{:.3g}", "p": "{:.2f}"}


def page(selection: Selection) -> Page:
    best = selection.ranking.head(_MOST_NAMED)
    relevance = relevance_chart(best, _SCORE_NAMES[selection.method])
    stability = stability_chart(best, selection.k)
    grid = _ranking_grid(selection.ranking)
    method = f"Columns were compared on {counted(selection.rows, 'row')}."
    return Page(
        title=f"Columns that go with {selection.problem.task.target}",
        verdict=_verdict(selection),
        findings=selection.findings,
        sections=[
            Section("The columns", [relevance, stability, grid]),
            Section("Principal components", [component_grid(selection.components)], folded=True),
            Section("What was done", [method, column_grid(selection.problem)], folded=True),
        ],
        headline=grid,
        seed=selection.seed,
    )


def _verdict(selection: Selection) -> list[str]:
    ranking = selection.ranking
    selected = joined(selection.selected[:_MOST_NAMED])
    stable = ranking.loc[ranking["picked"] >= _STABLE_SHARE, "column"].tolist()
    stable_names = joined(stable[:_MOST_NAMED]) or "none"
    return [
        f"The best {counted(selection.k, 'column')} of {len(ranking):,}: {selected}.",
        *_significance_sentences(ranking["p"]),
        f"Picked in at least {_STABLE_SHARE:.0%} of half-samples: {stable_names}.",
        "A model of columns picked here would be scored too kindly. With "
        f"{option('select')}, fit picks inside each fold.",
    ]


def _significance_sentences(p_values: pd.Series) -> list[str]:
    # Recursive elimination gives none.
    if p_values.isna().all():
        return []
    n_significant = (p_values <= _SIGNIFICANCE).sum()
    if n_significant:
        return [f"Shuffled labels seldom give any column the score of the first {n_significant:,}."]
    return [
        "No column scores clearly above the best of shuffled labels. Do not rely on this ranking."
    ]


def _ranking_grid(ranking: pd.DataFrame) -> TextTable:
    shown = ranking.head(_MOST_PRINTED)
    cells = {"column": shown["column"]}
    for name, number_format in _NUMBER_FORMATS.items():
        cells[name] = shown[name].map(number_format.format, na_action="ignore")
    cells["repeats"] = shown["redundant_with"]
    caption = (
        "p is the share of 100 shuffles in which any column scored as well. The last column "
        "names a better one that this one all but repeats."
    )
    return TextTable("Ranking", pd.DataFrame(cells).astype(object).fillna(""), caption)
