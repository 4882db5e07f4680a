"""Curves of risk over follow-up, with the numbers at risk beneath them."""

from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from rowkin.reporting.charts.axes import add_legend, new_axes
from rowkin.reporting.charts.style import SMALL_FONT, THIN_LINE, styled
from rowkin.reporting.page import COLOURS, GREY
from rowkin.tasks.reports import RiskGroupCurves

# In inches: the plot with its axis label, where the table starts below it, and each of its rows.
_PLOT_HEIGHT = 3.0
_TABLE_TOP = 0.56
_ROW_HEIGHT = 0.17
# Room for the groups' names, and the gap between them and the first count.
_LEFT = 1.42
_NAME_GAP = 0.3
# Groups differ in more than colour, for a page printed in grey.
_MARKERS = "osD^"


@styled
def risk_group_figure(curves: RiskGroupCurves) -> Figure:
    table_height = _ROW_HEIGHT * (curves.at_risk.shape[1] + 1)
    axes = new_axes(
        curves.x_label,
        curves.y_label,
        height=_PLOT_HEIGHT + table_height,
        left=_LEFT,
        bottom=_TABLE_TOP + table_height,
    )
    times = curves.observed.index
    axes.set_xticks(curves.at_risk.index)
    axes.set_xlim(times[0], times[-1])

    def write(x: float, row: int, text: str, *, shift: float = 0, **style: str) -> None:
        below = -_TABLE_TOP - _ROW_HEIGHT * row
        place = offset_copy(axes.get_xaxis_transform(), axes.figure, x=shift, y=below)
        axes.text(x, 0, text, transform=place, va="center", fontsize=SMALL_FONT, **style)

    write(times[0], 0, "at risk", shift=-_NAME_GAP, ha="right", fontweight="bold")
    groups = zip(curves.observed, COLOURS, _MARKERS, strict=False)
    # The highest risk comes first, as its curve lies on top.
    for row, (name, colour, marker) in enumerate(reversed(list(groups)), 1):
        axes.plot(times, curves.observed[name], color=colour, marker=marker, markersize=2.5)
        axes.plot(times, curves.expected[name], "--", color=colour, linewidth=THIN_LINE)
        write(times[0], row, name, shift=-_NAME_GAP, ha="right", color=colour)
        for time, count in curves.at_risk[name].items():
            write(time, row, count, ha="center")
    axes.plot([], [], color=GREY, label="observed")
    axes.plot([], [], "--", color=GREY, linewidth=THIN_LINE, label="predicted")
    add_legend(axes)
    axes.set_ylim(bottom=0)
    return axes.figure
