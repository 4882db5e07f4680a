import pandas as pd
import pytest

import rowkin
from rowkin import OptionError


def test_a_frame_with_any_names_and_index_is_predicted_under_that_index(random):
    frame = pd.DataFrame(random.normal(size=(60, 3)))
    frame.index = pd.MultiIndex.from_product([range(30), ["x", "y"]])
    for names in ([0, 1, 2.5], pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)])):
        frame.columns = names
        study = rowkin.fit(frame, list(names)[2], models="glm")
        assert study.predict(frame).index.equals(frame.index)


def test_a_frame_is_left_as_it_was():
    frame = pd.DataFrame({"a": ["x", None], "b": [1, "y"]}, dtype=object)
    table = rowkin.read_table(frame)
    assert (table.cells.dtypes.tolist(), table.is_text) == (["str", object], False)
    assert frame.dtypes.tolist() == [object, object]


def test_options_take_effect_on_a_frame_or_are_said_to_have_none(findings):
    table = rowkin.read_table(pd.DataFrame({"a": [1, 2, 3]}), footer=1, skip=2, encoding="latin2")
    assert (len(table), "skip=2 had no effect" in findings(table)["idle_options"]) == (2, True)


def test_a_table_that_was_read_takes_further_options_once(read_text):
    for table in (
        read_text("a,b\n1,x\n2,y\n3,z\n"),
        rowkin.read_table(pd.DataFrame({"a": [1, 2, 3]})),
    ):
        later = rowkin.read_table(rowkin.read_table(table, decimal=","), footer=1)
        assert (len(later), later.reading.decimal) == (2, ",")
        assert rowkin.read_table(later, footer=1, decimal=None) is later
    assert len(rowkin.read_table(read_text("a,b\n1,x\n"), header=False)) == 2


@pytest.mark.parametrize("options", [{"skip": -1}, {"skip": "2"}, {"header": 0}, {"skiprows": 1}])
def test_an_impossible_option_is_refused(options):
    with pytest.raises(OptionError):
        rowkin.read_table(pd.DataFrame({"a": [1]}), **options)
