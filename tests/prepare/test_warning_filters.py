import warnings

from rowkin.prepare.warning_filters import kept_warning_filters


def test_blocks_that_end_out_of_order_leave_the_filters_as_they_were():
    before = list(warnings.filters)
    # Two threads may interleave so: the first to begin is also the first to end.
    first = [kept_warning_filters(), warnings.catch_warnings(action="ignore")]
    second = [kept_warning_filters(), warnings.catch_warnings()]
    for block in [*first, *second]:
        block.__enter__()
    for block in [*reversed(first), *reversed(second)]:
        block.__exit__(None, None, None)
    assert warnings.filters == before
