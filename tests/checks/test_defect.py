import pickle

import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin.prepare import SMOTE


@pytest.fixture
def flawed(random):
    """Synthetic rows, copied rows, and a leak."""
    X = pd.DataFrame(random.normal(size=(200, 6)), columns=list("abcdef"))
    grown, labels = SMOTE().fit_resample(X, pd.Series(np.arange(200) % 4 == 0))
    table = grown.assign(ill=labels, bill=random.normal(100 + 900 * labels, 20))
    return pd.concat([table, table[~table["ill"]].head(20)], ignore_index=True)


def test_an_audit_is_pickled_with_changes_that_still_work(flawed):
    audit = rowkin.audit(flawed, "ill")
    copy = pickle.loads(pickle.dumps(audit))
    assert repr(copy) == repr(audit)
    found = {each.kind: each for each in copy.findings}
    assert len(found["synthetic_rows"].flawed(copy.problem).frame) == len(flawed)
    assert "bill" in found["reveals_target"].flawed(copy.problem).frame
    ungrouped = found["duplicate_rows"].flawed(copy.problem)
    assert len(set(ungrouped.outcome.group)) == len(ungrouped.frame)
