import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from rowkin.models import RatingTables, RatingTablesClassifier


def test_a_strong_effect_gets_narrow_bands_in_its_tails_too(random):
    x = random.lognormal(0, 0.6, (500, 1))
    model = RatingTables().fit(x, x[:, 0] + random.normal(0, 0.05, 500))
    fifteen_equal_bands = pd.Series(x[:, 0]).groupby(pd.qcut(x[:, 0], 15)).transform("mean")
    assert np.std(model.predict(x) - x[:, 0]) < 0.6 * np.std(fifteen_equal_bands - x[:, 0])
    assert model.tables_["x0"]["exposure"].min() >= 5


def test_many_like_columns_do_not_make_many_classes_diverge(random):
    y = random.integers(10, size=600)
    X = y[:, None] + random.normal(0, 0.5, (600, 12))
    model = RatingTablesClassifier(pairs=0).fit(X[:400], y[:400])
    assert log_loss(y[400:], model.predict_proba(X[400:])) < 0.6
