import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from rowkin import models


@pytest.mark.parametrize("family", ["poisson", "gamma", "gaussian", "binomial"])
def test_the_effects_match_statsmodels_whatever_the_penalty(family, random):
    X = pd.DataFrame(
        {"x": random.normal(size=800), "kind": random.choice(["a", "b"], 800, p=[0.7, 0.3])}
    )
    design = np.column_stack([np.ones(800), X["x"], X["kind"] == "b"])
    mean = np.exp(design @ [0.2, 0.4, -0.5])
    y, theirs = {
        "poisson": (random.binomial(10, mean / (10 + mean)), sm.families.Poisson()),
        "gamma": (random.gamma(3, mean), sm.families.Gamma(sm.families.links.Log())),
        "gaussian": (random.normal(mean), sm.families.Gaussian()),
        "binomial": (random.binomial(1, mean / (1 + mean)), sm.families.Binomial()),
    }[family]
    model = (
        models.GLMClassifier(penalty=50)
        if family == "binomial"
        else models.GLMRegressor(family=family, penalty=50)
    )
    effects = model.fit(X, y).tables_["effects"].set_index("level").loc[["+1", "b"]]
    expected = sm.GLM(y, design, family=theirs).fit()
    assert_allclose(effects["effect"], expected.params[1:], atol=1e-4)
    if family == "binomial":
        assert_allclose(effects[["low", "high"]], expected.conf_int()[1:], atol=2e-4)
        assert_allclose(effects["p"], expected.pvalues[1:], rtol=0.01)
        return
    # HC2, as least squares on the last iteration's weighted rows gives it.
    root = np.sqrt(theirs.weights(expected.mu))
    residual = root * expected.resid_working
    robust = sm.OLS(residual, design * root[:, None]).fit(cov_type="HC2")
    standard_error = (effects["high"] - effects["low"]) / 2 / 1.96
    # Student's quantile is a little above the normal one.
    assert (standard_error / robust.bse[1:]).between(1, 1.02).all()
