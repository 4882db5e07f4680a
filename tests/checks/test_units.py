import numpy as np


def test_a_second_unit_is_found_with_its_rows_and_its_factor(clean, some, audited):
    in_metres = clean["height"].mask(some, clean["height"] / 100)
    (finding,) = audited(clean.assign(height=in_metres))["mixed_units"]
    assert finding.rows == tuple(np.flatnonzero(some) + 1)
    assert "100 times apart" in finding.message
    assert "drop='height'" in finding.message


def test_two_kinds_of_thing_are_not_taken_for_two_units(clean, some, audited):
    heavy = clean.assign(height=clean["height"].mask(some, clean["height"] * 10))
    assert "mixed_units" in audited(heavy)
    assert "mixed_units" not in audited(heavy.assign(age=clean["age"] + 70 * some))
