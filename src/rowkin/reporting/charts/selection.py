"""Charts of a ranking of columns."""

import pandas as pd

from rowkin.reporting.charts.axes import row_axes
from rowkin.reporting.charts.drawing import BAR_THICKNESS
from rowkin.reporting.charts.style import PALE_BLUE, styled
from rowkin.reporting.page import ORANGE, Chart


@styled
def relevance_chart(ranking: pd.DataFrame, score_name: str) -> Chart:
    axes = row_axes(ranking["column"], score_name)
    y = range(len(ranking))
    axes.barh(y, ranking["score"], BAR_THICKNESS, color=PALE_BLUE)
    if ranking["shuffled"].isna().all():
        return Chart("Scores", axes.figure, "The longer its bar, the more a column tells.")
    axes.plot(ranking["shuffled"], y, "|", color=ORANGE, markersize=11, markeredgewidth=2)
    caption = (
        "The orange mark is what the column scores in one of twenty shuffles of the target. A bar "
        "that stops short of it may be luck."
    )
    return Chart("Scores", axes.figure, caption)


@styled
def stability_chart(ranking: pd.DataFrame, k: int) -> Chart:
    axes = row_axes(ranking["column"], f"share of half-samples in the best {k}")
    axes.barh(range(len(ranking)), ranking["picked"], BAR_THICKNESS, color=PALE_BLUE)
    axes.set_xlim(0, 1)
    caption = (
        "How often each column is picked from a random half of the rows. Another sample would drop "
        "those with short bars."
    )
    return Chart("Stability", axes.figure, caption)
