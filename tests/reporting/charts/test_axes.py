import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from numpy.testing import assert_allclose

from rowkin.reporting.charts.axes import label_logarithms, labelled_axes, new_axes, row_axes


def written(axes):
    return [label.get_text() for label in axes.get_xticklabels()]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (
            ["under 673300", "673300 to 3635999", "3636000 and over", "(empty)"],
            ["under 673.3k", "from 673.3k", "from 3.636M", "(empty)"],
        ),
        (["2020-01-01 to under 2020-06-01"], ["from 2020-01-01"]),
        (["18 to 24", "25 and over"], ["18 to 24", "25 and over"]),
        (["10 to 19 employees"], ["10 to 19 …loyees"]),
    ],
)
def test_bands_that_are_too_long_to_write_are_named_by_one_end(labels, expected):
    assert written(labelled_axes(labels, "x", "y")) == expected


@pytest.mark.parametrize(
    ("limits", "ticks", "labels"),
    [
        ((5_000, 1_300_000), [1e4, 1e5, 1e6], ["10k", "100k", "1M"]),
        ((700, 9_000), [1_000, 2_000, 5_000], ["1,000", "2,000", "5,000"]),
        ((0.19, 0.52), [0.2, 0.3, 0.4, 0.5], ["0.2", "0.3", "0.4", "0.5"]),
    ],
)
def test_an_axis_of_logarithms_is_marked_with_round_numbers(limits, ticks, labels):
    axes = new_axes()
    axes.set_xlim(np.log(limits))
    label_logarithms(axes.xaxis)
    assert_allclose(np.exp(axes.get_xticks()), ticks)
    assert written(axes) == labels


def test_a_long_label_beside_long_names_of_rows_stays_in_the_figure():
    axes = row_axes(["x" * 32], "mean size of contribution, log odds scale")
    renderer = FigureCanvasAgg(axes.figure).get_renderer()
    label = axes.xaxis.label.get_window_extent(renderer)
    assert 0 <= label.x0 < label.x1 <= axes.figure.bbox.x1
