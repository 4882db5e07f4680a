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
    assert honest.scores["auc"].low <= 0.5 < 0.75 < flattered.scores["auc"].value
    assert "synthetic rows" in " ".join(rowkin.report(honest).page.verdict)
    harm = rowkin.audit(table, "y").harms[0]
    assert harm.mended.high < harm.flawed.low


def _with_a_sum(random, n_rows):
    school = random.integers(8, 19, n_rows)
    work = random.integers(0, 45, n_rows)
    age = school + work + 6
    age[0] += 9
    return {"school": school, "work": work, "age": age, "wage": random.integers(4, 25, n_rows)}


def _with_a_product(random, n_rows):
    height = random.choice([1.25, 3.05, 6.1, 9.15], n_rows)
    distance = random.uniform(0, 40, n_rows).round(2)
    band = distance // 10
    return {"height": height, "distance": distance, "both": height * distance, "band": band}


def _with_one_divisor(random, n_rows):
    prices = random.uniform(10, 30, (4, 40))[:, random.integers(40, size=n_rows)]
    return dict(zip("abcd", prices / random.uniform(2, 5, n_rows), strict=True))


@pytest.mark.parametrize("columns", [_with_a_sum, _with_a_product, _with_one_divisor])
def test_real_rows_on_lines_of_their_own_making_are_kept(columns, random, screened):
    unrelated = pd.DataFrame(columns(random, 400)).apply(random.permutation)
    table = pd.concat([pd.DataFrame(columns(random, 150)), unrelated], ignore_index=True)
    assert len(screened(table.assign(ill=table.index < 150)).frame) == 550
