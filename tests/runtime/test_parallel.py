import pytest

import rowkin
from rowkin.runtime import parallel
from rowkin.runtime.parallel import count_jobs


@pytest.mark.parametrize(("jobs", "threads"), [(None, 8), (3, 3), (-1, 8), (-2, 7), (-20, 1)])
def test_negative_jobs_count_back_from_every_core(monkeypatch, jobs, threads):
    monkeypatch.setattr(parallel, "allowed_cores", lambda: 8)
    assert count_jobs(jobs) == threads


def test_no_jobs_at_all_is_refused():
    with pytest.raises(rowkin.OptionError, match="cannot be 0"):
        count_jobs(0)
