import numpy as np
import pytest
from sklearn import datasets

import rowkin

ALARMS = {"identifier", "reveals_target", "follow_up_time", "synthetic_rows", "mixed_units"}


def test_a_clean_table_with_a_skewed_column_and_a_strong_predictor_is_quiet(clean):
    assert not rowkin.audit(clean, "ill").findings


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_public_tables_raise_no_false_alarm(name, audited):
    table = getattr(datasets, f"load_{name}")(as_frame=True).frame
    task = "regression" if name == "diabetes" else "classification"
    assert not ALARMS & set(audited(table, "target", task=task))


def test_codes_and_slips_are_found_with_their_rows(clean, some, audited):
    (sentinel,) = audited(clean.assign(age=clean["age"].mask(some, -999)))["sentinel"]
    assert sentinel.rows == tuple(np.flatnonzero(some) + 1)
    clean.loc[5, "age"] = 610
    (outlier,) = audited(clean)["outliers"]
    assert (outlier.columns, outlier.rows) == (("age",), (6,))


def test_the_known_defects_of_the_motor_tables(shared, audited):
    french = audited(shared / "claims/freMTPL2freq.csv.gz", "ClaimNb", exposure="Exposure")
    assert "predicts the target" in french["identifier"][0].message
    assert len(french["impossible_exposure"][0].rows) == 1_224
    assert len(french["duplicate_rows"][0].rows) / 678_013 == pytest.approx(0.37, abs=0.015)
    assert "not_proportional" in french
    swedish = audited(shared / "claims/swmotorcycle.csv.gz", "ClaimNb", exposure="Exposure")
    assert len(swedish["zero_exposure"][0].rows) == 2_074
    assert [each.columns for each in swedish["reveals_target"]] == [("ClaimAmount",)]


def test_the_known_defects_of_hcc_and_twitch(shared, audited):
    hcc = audited(shared / "clinical/hcc-data-complete-balanced.csv", "Class")
    rows = np.array(hcc["synthetic_rows"][0].rows)
    assert (rows > 165).sum() >= 35
    assert (rows <= 165).sum() <= 2
    assert {each.columns for each in hcc["mixed_units"]} == {("Leucocytes",), ("Platelets",)}
    twitch = rowkin.audit(shared / "twitch/musae_FR_target.csv", "mature", id="new_id")
    (repeats,) = [each for each in twitch.findings if each.columns == ("new_id",)]
    assert "2 ids" in repeats.message
    assert "1 of them with different values" in repeats.message
