import pytest

from rowkin.data.names import match_name


@pytest.mark.parametrize(
    ("name", "known", "expected"),
    [
        ("Driver  Age", ["driver_age", "region"], "driver_age"),
        ("Age", ["age", "Age"], "Age"),
        ("AGE", ["age", "Age"], None),
        ("AGE", ["age", "age"], "age"),
        (3, ["3"], "3"),
        ("ages", ["age"], None),
    ],
)
def test_a_name_matches_exactly_or_else_one_loose_spelling(name, known, expected):
    assert match_name(name, known) == expected
