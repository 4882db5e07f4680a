from pkgutil import resolve_name
from typing import get_args

import pandas as pd
import pytest

import rowkin
from rowkin import OptionError
from rowkin.plot_spec import ChartKind, with_plot_spec
from rowkin.reporting.plots import _CHARTS, chart


@pytest.mark.parametrize("kind", get_args(ChartKind))
def test_every_kind_of_frame_has_a_chart(kind):
    assert callable(resolve_name(f"rowkin.reporting.charts.{_CHARTS[kind]}"))


@pytest.mark.parametrize("stranger", [pd.DataFrame({"a": [1]}), [1, 2], None])
def test_what_no_result_handed_out_is_refused(stranger):
    with pytest.raises(OptionError, match="takes a frame from a result"):
        rowkin.plot(stranger)


def test_some_rows_of_a_frame_can_be_drawn_but_not_none(study):
    lift = study.views.lift()
    assert len(rowkin.plot(lift.head(3)).axes[0].get_xticks()) == 3
    with pytest.raises(OptionError, match="no rows"):
        rowkin.plot(lift.head(0))


@pytest.mark.parametrize(("share", "steady"), [(0.5, "old"), (0, "old and new")])
def test_moves_between_seeds_are_drawn_in_percent_whether_or_not_any_model_moves(share, steady):
    shares = pd.DataFrame({"old": 0.0, "new": [share, 0]}, index=[0, 0.3])
    drawn = chart(with_plot_spec(shares, "seeds"))
    assert drawn.picture.axes[0].lines[-1].get_xydata().tolist() == [[0, 100 * share], [30, 0]]
    assert drawn.caption.endswith(f"The predictions of {steady} do not move.")
    assert ("The line is new." in drawn.caption) == (share > 0)
