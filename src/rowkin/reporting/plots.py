"""Figures of the data frames that results hand out."""

from collections.abc import Iterable
from pkgutil import resolve_name

import pandas as pd
from matplotlib.figure import Figure

from rowkin.errors import OptionError, require
from rowkin.options.public import public
from rowkin.plot_spec import ChartKind, chart_kind
from rowkin.reporting.page import Chart

# The function in `charts` for each kind. They go by name, so that the charts of an audit do not
# load the libraries behind an explanation.
_CHARTS: dict[ChartKind, str] = {
    "bands": "views:bands_chart",
    "beeswarm": "contributions:beeswarm_chart",
    "calibration": "paper:calibration_chart",
    "counts": "views:counts_chart",
    "criteria": "densities:criteria_chart",
    "curves": "explanation:partial_dependence_chart",
    "decision": "paper:decision_chart",
    "dependence": "contributions:dependence_chart",
    "effects": "views:effects_chart",
    "flow": "paper:flow_chart",
    "importance": "explanation:importance_chart",
    "interactions": "explanation:interactions_chart",
    "lift": "views:lift_chart",
    "lorenz": "views:lorenz_chart",
    "multi_way": "views:multi_way_chart",
    "seeds": "views:seeds_chart",
    "shares": "checks:drift_chart",
    "spline": "paper:spline_chart",
    "spread": "checks:spread_chart",
    "subgroups": "paper:subgroups_chart",
    "waterfall": "contributions:waterfall_chart",
}


@public()
def plot(frame: pd.DataFrame) -> Figure:
    """Draw a data frame that a result handed out, as its report would.

    The figure keeps the report's look under any matplotlib style, and is not one of pyplot's.
    Your settings for files, such as ``savefig.dpi`` and ``pdf.fonttype``, apply when you save it.

    Parameters
    ----------
    frame
        A frame from `study.views`, `study.effects`, an explanation or a finding's `view`, or some
        rows of one. Its `attrs` say which chart it makes.

    Returns
    -------
    matplotlib.figure.Figure
        It shows itself in a notebook, and `savefig` writes it.

    See Also
    --------
    report : Every chart of a result, with its caption.

    Examples
    --------
    >>> import rowkin
    >>> from rowkin.data.examples import motor_portfolio
    >>> study = rowkin.fit(motor_portfolio(2_000), "claims", exposure="years", models=["glm"])
    >>> plot(study.views.lift()).axes[0].get_xlabel()
    'bins by prediction, of equal exposure'
    """
    return chart(frame).picture


def chart(frame: pd.DataFrame) -> Chart:
    """The figure of a frame, with its title and caption."""
    kind = chart_kind(frame)
    if kind is None or kind not in _CHARTS:
        raise OptionError("plot takes a frame from a result, such as study.views.lift().")
    require(len(frame), "That frame has no rows to draw.")
    draw = resolve_name(f"rowkin.reporting.charts.{_CHARTS[kind]}")
    return draw(frame)


def charts(frames: Iterable[pd.DataFrame | None]) -> list[Chart]:
    """The charts of those frames that have something to draw."""
    return [chart(frame) for frame in frames if frame is not None and len(frame)]
