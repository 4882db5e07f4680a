import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import rowkin
from rowkin.prepare import SMOTE


@pytest.mark.parametrize("digits", [2, 9])
def test_shuffled_rounded_synthetic_rows_are_found_with_their_parents(digits, random):
    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    smote = SMOTE()
    grown, labels = smote.fit_resample(X, y)
    table = grown.round(digits).assign(y=labels).sample(frac=1, random_state=0)
    audit = rowkin.audit(table, "y")
    made = table.index.to_numpy()[audit.synthetic.to_numpy() - 1]
    assert (made[:, 0] >= len(X)).all()
    assert len(made) >= 0.9 * len(smote.parents_)
    assert (np.sort(made[:, 1:]) == np.sort(smote.parents_[made[:, 0] - len(X)])).all(
        1
    ).mean() > 0.95


def test_fit_is_not_flattered_by_synthetic_rows(random):
    X, y = pd.DataFrame(random.normal(size=(500, 12))), pd.Series(np.arange(500) % 5 == 0)
    grown, labels = SMOTE().fit_resample(X, y)
    table = grown.assign(y=labels)
    honest, flattered = (
        rowkin.fit(table, "y", models="forest", synthetic=each) for each in ("drop", "keep")
    )
    assert honest.scores["auc"].low < 0.5 < 0.75 < flattered.scores["auc"].value
    assert "synthetic rows" in " ".join(rowkin.report(honest).page.verdict)
    harm = rowkin.audit(table, "y").harms[0]
    assert harm.mended.high < harm.flawed.low
