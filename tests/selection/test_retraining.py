import numpy as np
import pandas as pd

import rowkin


def test_the_jackknife_foretells_the_fits_that_lack_two_folds(random):
    X = random.normal(size=(1_000, 10))
    y = X.sum(axis=1) + random.normal(size=1_000)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    study = rowkin.fit(table, "y", models="glm", set=["glm.penalty=0", "glm.splines=false"])
    (held_out,) = study.views.procedure
    fold = held_out.fold
    design = np.column_stack([np.ones(1_000), X])
    refitted = np.empty(1_000)
    for own in range(5):
        is_trained = ~np.isin(fold, [own, (own + 1) % 5])
        coefficients = np.linalg.lstsq(design[is_trained], y[is_trained])[0]
        refitted[fold == own] = design[fold == own] @ coefficients
    actual = refitted - held_out.linear_predictor[:, 0]
    foretold = (held_out.retrained[0] - held_out.linear_predictor)[:, 0]
    assert np.corrcoef(actual, foretold)[0, 1] > 0.9
    assert 0.85 < foretold.std() / actual.std() < 1.15
