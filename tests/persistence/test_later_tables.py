import numpy as np
import pytest

import rowkin
from rowkin.data.examples import motor_portfolio


def test_a_negative_exposure_is_refused_even_where_an_empty_one_will_do():
    policies = motor_portfolio(1_000)[["region", "years", "claims"]]
    model = rowkin.fit(policies, "claims", exposure="years", models="baseline", seeds=1).model
    later = policies[:3].assign(years=[1, np.nan, -0.5])
    assert model.predict(later[:2], rate=True)["rate"].notna().all()
    message = r"'years' is -0.5 in row 3.*or leave it empty"
    with pytest.raises(rowkin.DataError, match=message):
        model.predict(later, rate=True)
    with pytest.raises(rowkin.DataError, match=message):
        model.explain(later)
    with pytest.raises(rowkin.DataError, match=r"'years' is -0\.5"):
        model.predict_row(later.iloc[2].to_dict(), rate=True)
