import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rowkin

FORMAT_1 = Path(__file__).parent.parent / "formats" / "1"


def kinds(evaluation):
    return {finding.kind for finding in evaluation.findings}


@pytest.fixture
def saved(patients, tmp_path):
    rowkin.fit(patients[:300], "outcome", models="glm").save(tmp_path / "model.rowkin")
    return tmp_path / "model.rowkin"


def test_training_rows_are_known_only_beside_the_fingerprints(saved, patients):
    assert len(rowkin.evaluate(saved, patients).predicted.rows) == 100
    saved.with_name("model.rowkin.fingerprints").unlink()
    alone = rowkin.evaluate(saved, patients)
    assert len(alone.predicted.rows) == 400
    assert "no_fingerprints" in kinds(alone)


@pytest.mark.parametrize("fault", ["another model", "damage"])
def test_wrong_fingerprints_are_not_believed(saved, patients, tmp_path, fault):
    rowkin.fit(patients[200:], "outcome", models="glm").save(tmp_path / "other.rowkin")
    content = (tmp_path / "other.rowkin.fingerprints").read_bytes()
    saved.with_name("model.rowkin.fingerprints").write_bytes(
        content[:99] if fault == "damage" else content
    )
    assert "no_fingerprints" in kinds(rowkin.evaluate(saved, patients))


def test_a_format_1_file_keeps_its_fingerprints_and_sheds_them_when_saved(tmp_path):
    rows = pd.concat([pd.read_csv(FORMAT_1 / "gaussian.csv")] * 4).assign(
        outcome="died", patient_id="C0003"
    )
    shutil.copy(FORMAT_1 / "gaussian.rowkin", tmp_path / "old.rowkin")
    rowkin.load(tmp_path / "old.rowkin").save(tmp_path / "new.rowkin")
    for name in ("old.rowkin", "new.rowkin"):
        assert "known_ids" in kinds(rowkin.evaluate(tmp_path / name, rows))
    assert b"HashSet" not in zipfile.ZipFile(tmp_path / "new.rowkin").read("model.json")


def stored_numbers(path):
    with zipfile.ZipFile(path) as archive:
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()[:-1]]
        return np.concatenate([each.ravel() for each in arrays]), archive.read(
            "model.json"
        ).decode()


@pytest.mark.parametrize(("n_rows", "target"), [(120, "ill"), (2_200, "ill"), (400, "cost")])
def test_neither_the_model_nor_the_report_holds_one_rows_number(n_rows, target, random, tmp_path):
    salary = (20_000 + random.lognormal(10, 1, n_rows)).round(2)
    table = pd.DataFrame({"salary": salary, "years": random.uniform(0.1, 1, n_rows).round(7)})
    signal = np.log(salary) - 10.7 + random.normal(size=n_rows)
    table[target] = signal > 0 if target == "ill" else (5_000 + 1_000 * signal).round(3)
    models = "glm,tables,forest,boosted,neural,blend" + (",bayes" if target == "ill" else "")
    rowkin.write(rowkin.fit(table, target, models=models, set="neural.epochs=2"), tmp_path)

    numbers, document = stored_numbers(tmp_path / "model.rowkin")
    texts = document + "".join(
        (tmp_path / name).read_text("utf-8").replace(",", "")
        for name in ("report.html", "study.toml", "rating_tables.csv")
    )
    for name, values in table.select_dtypes(float).items():
        telling = [value for value in values if len(str(value)) > 7]
        assert not np.isin(telling, numbers).any(), name
        assert [value for value in telling if str(value) in texts] == [], name
