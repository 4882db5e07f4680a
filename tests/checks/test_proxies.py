import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

import rowkin


def test_sensitive_groups_get_rates_proxies_and_scores(clean, random):
    sex = np.where(random.normal(clean["height"], 5) > 170, "m", "f")
    table = clean.assign(sex=np.where(clean.index < 3, "x", sex))
    audit = rowkin.audit(table, "ill", sensitive="sex")
    assert [each.columns for each in audit.findings if each.kind == "proxy"] == [("height", "sex")]
    assert audit.groups["sex"]["actual"]["m"] == pytest.approx(
        table["ill"][table["sex"] == "m"].mean()
    )
    study = rowkin.fit(table, "ill", sensitive="sex", models="glm")
    assert "sex" not in study.model.schema.names
    held, men = study.views.procedure[0], (table["sex"] == "m").to_numpy()
    assert study.groups["sex"]["recall"]["m"].value == pytest.approx(
        recall_score(table["ill"][men], held.linear_predictor[men, 0] > 0)
    )
    assert "too few rows" in rowkin.report(study).html
    assert "too few rows" in rowkin.report(audit).html


def test_the_worst_segment_is_the_noisy_one(random):
    table = pd.DataFrame(
        {"x": random.normal(size=1_500), "plant": random.choice(list("abcd"), 1_500)}
    )
    table["y"] = table["x"] + random.normal(0, 1 + 2 * (table["plant"] == "c"))
    assert list(rowkin.fit(table, "y", models="glm").worst_segments.iloc[0, :2]) == ["plant", "c"]
