"""The report of `select`."""

import pandas as pd

from rowkin.api.select import Selection
from rowkin.findings import counted
from rowkin.reporting.charts.drawing import row_axes, styled
from rowkin.reporting.page import COLOURS, Chart, Page, Section, TextTable
from rowkin.reporting.wording import column_grid, component_grid, joined

_MOST_DRAWN = 25
_SCORES = {
    "mi": "mutual information, nats",
    "chi2": "chi-squared, as a normal deviate",
    "f": "F, as a normal deviate",
    "rfe": "share of the elimination survived",
}


def page(selection: Selection) -> Page:
    ranking, k = selection.ranking, selection.k
    real, steady = (
        ranking["column"][mask].tolist()
        for mask in (ranking["p"] <= 0.05, ranking["picked"] >= 0.8)
    )
    verdict = [
        f"The best {counted(k, 'column')} of {len(ranking):,}: {joined(selection.selected[:25])}."
    ]
    if selection.method != "rfe":
        verdict.append(
            f"Shuffled labels seldom give any column the score of the first {len(real):,}."
            if real
            else (
                "No column scores clearly above the best of shuffled labels. Do not rely on this "
                "ranking."
            )
        )
    verdict += [
        f"Picked in at least 80% of half-samples: {joined(steady[:25]) or 'none'}.",
        "A model of columns picked here would be scored too kindly. fit --select picks inside each "
        "fold.",
    ]
    formats = {"score": "{:.3g}", "picked": "{:.0%}", "shuffled": "{:.3g}", "p": "{:.2f}"}
    cells = ranking[["column"]].assign(
        **{
            name: ranking[name].map(form.format, na_action="ignore")
            for name, form in formats.items()
        },
        repeats=ranking["redundant_with"],
    )
    caption = (
        "p is the share of 100 shuffles in which any column scored as well. The last column "
        "names a better one that this one all but repeats."
    )
    grid = TextTable("Ranking", cells.head(300).astype(object).fillna(""), caption)
    sections = [
        Section(
            "The columns", [*_charts(ranking.head(_MOST_DRAWN), _SCORES[selection.method], k), grid]
        ),
        Section("Principal components", [component_grid(selection.components)]),
        Section(
            "What was done",
            [
                f"Columns were compared on {counted(selection.rows, 'row')}.",
                column_grid(selection.problem),
            ],
        ),
    ]
    return Page(
        f"Columns that go with {selection.problem.task.target}",
        verdict,
        selection.findings,
        sections,
        grid,
        selection.seed,
    )


@styled
def _charts(ranking: pd.DataFrame, score: str, k: int) -> list[Chart]:
    at = range(len(ranking))
    scores, picks = (
        row_axes(ranking["column"], score),
        row_axes(ranking["column"], f"share of half-samples in the best {k}"),
    )
    scores.barh(at, ranking["score"], 0.65, color="#7FB3D5")
    scores.plot(ranking["shuffled"], at, "|", color=COLOURS[1], markersize=11, markeredgewidth=2)
    picks.barh(at, ranking["picked"], 0.65, color="#7FB3D5")
    picks.set_xlim(0, 1)
    return [
        Chart(
            "Scores",
            scores.figure,
            "The orange mark is what the column scores in one of twenty shuffles of the target. A "
            "bar that stops short of it may be luck.",
        ),
        Chart(
            "Stability",
            picks.figure,
            "How often each column is picked from a random half of the rows. Another sample would "
            "drop those with short bars.",
        ),
    ]
