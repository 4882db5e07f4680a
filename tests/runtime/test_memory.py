"""Files are cut into tiny parts here, so that small ones take the path of huge ones."""

import pandas as pd
import pytest

import rowkin
from rowkin.data.sources import part, text
from rowkin.runtime import limits


@pytest.fixture(autouse=True)
def tiny_parts(monkeypatch):
    monkeypatch.setattr(text, "PART_CHARACTERS", 2_000)
    monkeypatch.setattr(text, "_HEAD_CHARACTERS", 1_000)
    monkeypatch.setattr(part, "PART_CELLS", 1_024)


def test_a_fit_that_memory_cannot_hold_is_refused(random, monkeypatch):
    monkeypatch.setattr(limits, "free_bytes", lambda: 10**7)
    with pytest.raises(rowkin.DataError, match=r"needs about .* GB"):
        rowkin.fit(pd.DataFrame(random.normal(size=(200_000, 10))), "0")
