from rowkin.options.mining import Threshold


def test_a_share_is_taken_as_it_was_typed():
    assert 0.07 * 100 > 7
    assert Threshold(min_support=None, min_frequency=0.07).support_among(100) == 7
