"""A table's factors beside the relativities that were observed."""

import numpy as np
import pandas as pd

from rowkin.reporting.charts.axes import add_legend, band_axes, log_scale
from rowkin.reporting.charts.drawing import add_intervals
from rowkin.reporting.charts.style import THIN_LINE, styled
from rowkin.reporting.page import BLUE, GREEN, GREY, ORANGE, Chart


@styled
def relativities_chart(name: str, cells: pd.DataFrame, *, n_bands: int = 0) -> Chart:
    """A line joins the first `n_bands` cells, which are in order."""
    axes = band_axes(cells["exposure"], name, "relativity")
    axes.axhline(1, color=GREY, linewidth=THIN_LINE)
    x = np.arange(len(cells))
    # The interval of a cell without rows would dwarf the others.
    ends = cells[["low", "high"]].where(cells["exposure"] > 0, cells["factor"], axis=0)
    add_intervals(axes, x, cells.assign(**ends), "factor", label="factor")
    axes.plot(x[:n_bands], cells["factor"].iloc[:n_bands], color=BLUE, linewidth=THIN_LINE)
    # Where large losses are one loading for all, they would only hide the fit.
    is_capped = "capped" in cells and np.allclose(cells["large"].dropna(), 1)
    observed = cells["capped" if is_capped else "observed"]
    label = "observed, capped" if is_capped else "observed"
    # A cell with no claim has no place on a scale of factors.
    axes.plot(x, observed.where(observed > 0), "x", color=ORANGE, label=label)
    axes.plot(x, cells["fitted"], "s", color=GREEN, fillstyle="none", label="fitted")
    log_scale(axes, "y")
    add_legend(axes)
    caption = (
        "Each factor with any 95% interval, over grey bars of exposure. Where the tariff fits, a "
        "square lies near its cross."
    )
    return Chart(f"Table: {name}", axes.figure, caption)
