import io
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import matplotlib.style
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread
from numpy.testing import assert_array_equal

import rowkin

HOSTILE_LOOK = {
    **matplotlib.style.library["dark_background"],
    "text.usetex": True,
    "font.size": 40,
    "font.family": "serif",
    "font.sans-serif": ["DejaVu Sans Mono"],
    "xtick.labelsize": 30,
    "xtick.minor.visible": True,
    "axes.grid": True,
    "axes.unicode_minus": False,
    "axes.xmargin": 0.4,
    "lines.linewidth": 9,
    "figure.autolayout": True,
    "figure.dpi": 30,
    "path.sketch": (2, 100, 2),
    "date.epoch": "2000-01-01T00:00:00",
}
HOSTILE_FILES = {
    "savefig.format": "pdf",
    "savefig.bbox": "tight",
    "savefig.dpi": 20,
    "savefig.transparent": True,
    "svg.fonttype": "path",
    "svg.hashsalt": "mine",
    "svg.image_inline": False,
}


def hostile(further=None):
    return matplotlib.rc_context(HOSTILE_LOOK | (further or {}))


def settings():
    # Reading the backend in the usual way would choose one.
    return dict(dict.items(matplotlib.rcParams))


def saved_pixels(figure):
    file = io.BytesIO()
    figure.savefig(file, format="png")
    file.seek(0)
    return imread(file)


def shown_pixels(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())


def test_a_report_has_the_same_bytes_under_any_settings(study, selection, policies):
    results = [study, selection, study.explain(policies.head(30))]
    plain = [rowkin.report(result).html for result in results]
    with hostile(HOSTILE_FILES):
        for result, expected in zip(results, plain, strict=True):
            is_same = rowkin.report(result).html == expected
            assert is_same, type(result).__name__


@pytest.mark.parametrize("pixels", [saved_pixels, shown_pixels])
def test_a_figure_keeps_its_look_when_it_is_drawn_later(study, pixels):
    expected = pixels(rowkin.plot(study.views.lift()))
    made_before = rowkin.plot(study.views.lift())
    with hostile():
        assert_array_equal(pixels(made_before), expected)
        made_under = rowkin.plot(study.views.lift())
    assert_array_equal(pixels(made_under), expected)


def test_the_user_chooses_the_kind_of_file_that_a_figure_is_saved_as(study, tmp_path):
    figure = rowkin.plot(study.effects)
    with matplotlib.rc_context({"savefig.dpi": 50}):
        assert saved_pixels(figure).shape[1] == 50 * figure.get_figwidth()
    with matplotlib.rc_context({"savefig.format": "svg", "svg.fonttype": "path"}):
        figure.savefig(tmp_path / "effects")
    assert "<text" not in (tmp_path / "effects.svg").read_text()


def test_drawing_leaves_the_settings_and_the_warning_filters_alone(study, selection, tmp_path):
    with hostile(HOSTILE_FILES):
        before = settings(), list(warnings.filters)
        rowkin.report(selection)
        rowkin.write(selection, tmp_path / "out")
        saved_pixels(rowkin.plot(study.views.lift()))
        assert (settings(), warnings.filters) == before


def test_threads_that_draw_at_once_leave_the_settings_alone(study):
    table = study.views.lift()
    with hostile(HOSTILE_FILES), ThreadPoolExecutor(4) as pool:
        before = settings()
        pictures = set(pool.map(lambda _: rowkin.plot(table)._repr_svg_(), range(12)))
        assert settings() == before
    assert len(pictures) == 1


FIRST_DRAWING = """
import sys, warnings
import matplotlib, matplotlib.dates, pandas as pd
import rowkin

selection = rowkin.select(pd.DataFrame({"x": range(60), "z": [1, 5, 2] * 20, "y": ["a", "b"] * 30}),
                          "y", keep="x")
matplotlib.rcParams["date.epoch"] = "2000-01-01T00:00:00"
before = dict(dict.items(matplotlib.rcParams)), list(warnings.filters)
rowkin.report(selection)
assert (dict(dict.items(matplotlib.rcParams)), warnings.filters) == before
assert matplotlib.dates.get_epoch() == "2000-01-01T00:00:00"
assert "matplotlib.pyplot" not in sys.modules

from matplotlib import pyplot
pyplot.switch_backend("pdf")
mine = pyplot.figure()
rowkin.report(selection)
assert matplotlib.get_backend() == "pdf"
assert pyplot.get_fignums() == [mine.number] and not mine.axes
"""


def test_the_first_report_of_a_process_leaves_pyplot_and_the_backend_alone():
    subprocess.run([sys.executable, "-c", FIRST_DRAWING], check=True)
