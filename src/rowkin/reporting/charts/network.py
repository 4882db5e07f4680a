"""Charts of a graph."""

import pandas as pd

from rowkin.reporting.charts.axes import WIDE_LEFT, log_scale, new_axes
from rowkin.reporting.charts.style import styled
from rowkin.reporting.page import Chart


@styled
def degree_chart(degrees: pd.DataFrame) -> Chart:
    """The complementary cumulative distribution, from the `nodes` of each degree, least first."""
    at_least = degrees["nodes"].iloc[::-1].cumsum().iloc[::-1]
    # A log scale has no place for a degree of zero.
    at_least = at_least.loc[1:]
    axes = new_axes("degree", "nodes with at least that", left=WIDE_LEFT)
    axes.step(at_least.index, at_least)
    log_scale(axes, "x")
    log_scale(axes, "y")
    caption = (
        "Both scales are logarithmic. A long, straight tail means that a few hubs hold many of the "
        "edges."
    )
    return Chart("The degree distribution", axes.figure, caption)
