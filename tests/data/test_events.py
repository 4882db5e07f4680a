import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rowkin import DataError
from rowkin.data.events import Times, TimeSteps, pad_by_step


def numbers(*values):
    return Times(np.array(values, float), is_date=False)


def test_times_that_many_events_share_are_the_steps():
    times = numbers(0, 0, 0, 2, 2, 2, 6, 6, 6)
    steps = TimeSteps.covering([times], n_steps=None)
    assert steps.labels.tolist() == [0, 2, 6, 8]
    assert steps.locate(times).tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_other_times_are_cut_into_equal_steps_that_take_in_the_last():
    times = numbers(0, 1, 4, 9)
    steps = TimeSteps.covering([times], n_steps=2)
    assert steps.labels.tolist() == [0, 4.5, 9]
    assert steps.locate(times).tolist() == [0, 0, 0, 1]


def test_dates_and_numbers_do_not_mix():
    with pytest.raises(DataError, match="Make them alike"):
        TimeSteps.covering([numbers(1), Times(np.ones(1), is_date=True)], n_steps=None)


def test_padding_keeps_each_steps_events_in_order():
    padded = pad_by_step(np.array([2, 0, 2]), 3, {"actor": np.array([7, 8, 9])})["actor"]
    assert_array_equal(padded[:, :2], [[8, 0], [0, 0], [7, 9]])
    assert not padded[:, 2:].any()
