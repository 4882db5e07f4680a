"""Files are cut into tiny parts here, so that small ones take the path of huge ones."""

import pandas as pd
import pytest

import rowkin
from rowkin.data import delimited, parquet
from rowkin.runtime import memory


@pytest.fixture(autouse=True)
def tiny_parts(monkeypatch):
    monkeypatch.setattr(delimited, "PART_CHARACTERS", 2_000)
    monkeypatch.setattr(delimited, "_HEAD_CHARACTERS", 1_000)
    monkeypatch.setattr(parquet, "PART_ROWS", 64)


def test_a_fit_that_memory_cannot_hold_is_refused(random, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**7)
    with pytest.raises(rowkin.DataError, match=r"needs about .* GB"):
        rowkin.fit(pd.DataFrame(random.normal(size=(200_000, 10))), "0")
