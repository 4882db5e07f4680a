import pickle

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import rowkin
from rowkin.predictors.fitted import Bag


def test_a_bag_of_models_with_their_own_encoders_is_saved_whole(patients, tmp_path):
    # Each part lacks another ward, so the two encoders number the levels differently.
    parts = [patients[patients["ward"] != ward] for ward in ("North", "South")]
    studies = [rowkin.fit(part, "outcome", models="glm", positive="ill") for part in parts]
    members = tuple(study.model.models["glm"] for study in studies)
    assert members[0].encoder.info != members[1].encoder.info
    model = studies[0].model
    bagged = structs.replace(
        model,
        models=model.models | {"bag": Bag(members)},
        thresholds=model.thresholds | {"bag": 0.5},
    )
    bagged.save(tmp_path / "model.rowkin")

    log_odds = [logit(study.predict(patients)["p_ill"]) for study in studies]
    found = rowkin.predict(tmp_path / "model.rowkin", patients, use="bag")["p_ill"]
    assert_allclose(found, expit(np.mean(log_odds, axis=0)))


def test_predictions_with_findings_go_into_parquet_and_pickles(patients, tmp_path):
    study = rowkin.fit(patients, "outcome", models="glm")
    predictions = study.predict(patients.assign(ward="East"))
    (finding,) = [each for each in predictions.attrs["findings"] if each.columns == ("ward",)]
    predictions.to_parquet(tmp_path / "predictions.parquet")
    stored = pd.read_parquet(tmp_path / "predictions.parquet").attrs["findings"]
    assert finding.message in [each["message"] for each in stored]
    assert finding in pickle.loads(pickle.dumps(predictions)).attrs["findings"]
