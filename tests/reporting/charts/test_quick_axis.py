import io

import numpy as np
import pandas as pd
import pytest

from rowkin.reporting.charts.drawing import dot_rows, heat_map, line_chart
from rowkin.reporting.charts.quick_axis import quick_axes
from rowkin.reporting.charts.style import to_svg

TABLE = pd.DataFrame(
    {"value": [0.2, 3, 40], "low": [0.1, 1, 9], "high": [1, 5, 90]}, index=["a", "bb", "Ccc"]
)
LINES = TABLE.set_axis([-1, 0, 2500])


def pixels(figure):
    buffer = io.BytesIO()
    figure.savefig(buffer, format="raw", dpi=60)
    return np.frombuffer(buffer.getvalue(), np.uint8)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: dot_rows(TABLE, "ratio", neutral=1, log=True),
        lambda: line_chart(LINES, "along", "up"),
        lambda: heat_map(TABLE.rename_axis(index="down", columns="across"), TABLE.to_numpy()),
    ],
)
def test_the_picture_is_matplotlibs_own(draw):
    figure = draw()
    (axes,) = figure.axes
    with quick_axes(figure):
        assert not axes.xaxis.get_visible()
        assert not axes.yaxis.get_visible()
        quick = pixels(figure)
    np.testing.assert_array_equal(quick, pixels(figure))


def test_a_grid_that_the_user_added_is_drawn():
    figure = line_chart(LINES, "along", "up")
    figure.axes[0].grid(color="#123456")
    assert to_svg(figure).count("#123456") > 4
