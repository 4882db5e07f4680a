"""Charts of the evidence for a finding."""

import pandas as pd

from rowkin.reporting.charts.axes import add_legend, labelled_axes, log_scale, new_axes
from rowkin.reporting.charts.lines import add_line
from rowkin.reporting.charts.style import THIN_LINE, styled
from rowkin.reporting.page import BLUE, ORANGE, Chart


@styled
def spread_chart(histogram: pd.DataFrame) -> Chart:
    """The `rows` at each value of a column that seems to be in two units."""
    name = str(histogram.index.name)
    axes = new_axes(name, "rows")
    # Thick lines, unlike bars, keep one width on a log scale.
    axes.vlines(histogram.index, 0, histogram["rows"], linewidth=5)
    axes.axvline(histogram.attrs["cut"], color=ORANGE, linestyle="--", linewidth=1)
    log_scale(axes, "x")
    caption = (
        "On a log scale. Two humps of one shape, with a gulf between, are one quantity in two "
        "units. The dashed line parts them."
    )
    return Chart(f"The values of {name}", axes.figure, caption)


@styled
def drift_chart(shares: pd.DataFrame) -> Chart:
    """The share of each of two tables' rows in each band of a column."""
    name = str(shares.index.name)
    axes = labelled_axes(shares.index, name, "share of rows")
    looks = (("o", BLUE), ("s", ORANGE))
    for (table_name, line), (marker, colour) in zip(shares.items(), looks, strict=True):
        add_line(axes, shares.index, line, color=colour, linewidth=THIN_LINE)
        axes.plot(line.to_numpy(), marker, color=colour, label=table_name)
    add_legend(axes)
    caption = (
        "How the rows of each table are spread. Lines that part show where the population changed."
    )
    return Chart(f"Drift: {name}", axes.figure, caption)
