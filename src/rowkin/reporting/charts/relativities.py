"""A table's factors beside the relativities that were observed."""

import numpy as np
import pandas as pd

from rowkin.reporting.charts.axes import add_legend, band_axes, log_scale
from rowkin.reporting.charts.drawing import add_intervals
from rowkin.reporting.charts.lines import add_crosses
from rowkin.reporting.charts.style import THIN_LINE, styled
from rowkin.reporting.charts.tariff import ON_ZERO_FACTOR
from rowkin.reporting.page import BLUE, GREEN, GREY, Chart


@styled
def relativities_chart(name: str, cells: pd.DataFrame, *, n_bands: int) -> Chart:
    """A line joins the first `n_bands` cells, which are in order."""
    # A factor of zero, like a cell with no claim, has no place on a scale of factors.
    has_cover = cells["factor"] > 0
    cells = cells.assign(factor=cells["factor"].where(has_cover))
    axes = band_axes(cells["exposure"], name, "relativity")
    axes.axhline(1, color=GREY, linewidth=THIN_LINE)
    x = np.arange(len(cells))
    add_intervals(axes, x, cells, "factor", label="factor")
    axes.plot(x[:n_bands], cells["factor"].iloc[:n_bands], color=BLUE, linewidth=THIN_LINE)
    # Where large losses are one loading for all, they would only hide the fit.
    is_capped = "capped" in cells and np.allclose(cells["large"].dropna(), 1)
    observed = cells["capped" if is_capped else "observed"]
    label = "observed, capped" if is_capped else "observed"
    observed = observed.where(observed > 0)
    if observed.notna().any():
        add_crosses(axes, observed, label)
    axes.plot(x, cells["fitted"], "s", color=GREEN, fillstyle="none", label="fitted")
    log_scale(axes, "y")
    add_legend(axes)
    caption = _caption(cells, observed) + ("" if has_cover.all() else f" {ON_ZERO_FACTOR}")
    return Chart(f"Table: {name}", axes.figure, caption)


def _caption(cells: pd.DataFrame, observed: pd.Series) -> str:
    interval = " with its 95% interval," if cells["low"].notna().any() else ""
    caption = f"Each factor,{interval} over grey bars of exposure."
    if observed.isna().all():
        return f"{caption} The claims are too few to show what was observed."
    caption += " Where the tariff fits, a square lies near its cross."
    if observed[cells["exposure"] > 0].isna().any():
        caption += " A cell of too few claims has no cross."
    return caption
