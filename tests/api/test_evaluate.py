import pytest
from sklearn.metrics import roc_auc_score

import rowkin
from rowkin import DataError
from rowkin.data.examples import clinic


def by_kind(result):
    found = {}
    for finding in result.findings:
        found.setdefault(finding.kind, []).append(finding)
    return found


def test_evaluate_leaves_out_trained_ids_and_refuses_trained_rows(cli, results):
    patients = clinic(700).dropna(subset="outcome")
    study = rowkin.fit(patients[:400], "outcome", models="forest")
    study.save("model")
    patients.to_csv("all.csv", index=False)
    assert cli("evaluate model all.csv --out out").status == 0
    auc = roc_auc_score(
        patients["outcome"][400:] == "died", study.predict(patients[400:])["p_died"]
    )
    assert results("out")["scores"]["auc"]["value"] == pytest.approx(auc)
    nameless = patients.drop(columns="patient_id")
    assert by_kind(rowkin.evaluate(study, nameless[390:]))["matching_rows"][0].rows == tuple(
        range(1, 11)
    )
    for table in (patients[:400], nameless[:410]):
        with pytest.raises(DataError, match="all_rows"):
            rowkin.evaluate(study, table)
    assert rowkin.evaluate(study, patients[:400], all_rows=True).scores["auc"].value > auc
