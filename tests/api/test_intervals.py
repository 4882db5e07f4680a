from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import OptionError
from rowkin.data.examples import clinic, cohort, motor_portfolio


def sales(seed, n_rows, noise=1.0):
    random = np.random.default_rng(seed)
    size = random.uniform(0, 10, n_rows).round(3)
    shop = random.choice(["calm", "wild"], n_rows)
    sold = random.normal(2 * size, noise * np.where(shop == "wild", 4, 1))
    return pd.DataFrame({"size": size, "shop": shop, "sold": sold})


def share_covered(predicted, actual):
    return ((predicted["low"] <= actual) & (actual <= predicted["high"])).mean()


@pytest.fixture(scope="module")
def study():
    return rowkin.fit(sales(0, 1_500), "sold", models="glm", jobs=1)


@pytest.mark.parametrize("use", ["glm", "baseline"])
def test_each_saved_model_has_intervals_of_its_own(study, tmp_path, use):
    later = sales(1, 5_000)
    study.save(tmp_path / "model.rowkin")
    predicted = rowkin.predict(tmp_path / "model.rowkin", later, interval=0.8, use=use)
    assert list(predicted) == ["prediction", "low", "high"]
    assert 0.77 < share_covered(predicted, later["sold"]) < 0.83


def test_intervals_have_the_width_of_the_true_noise(study):
    rows = pd.DataFrame({"size": 5.0, "shop": ["calm", "wild"]})
    predicted = study.predict(rows, interval=0.9)
    assert_allclose(predicted["high"] - predicted["low"], [3.29, 4 * 3.29], rtol=0.15)


def test_the_commands_write_and_check_intervals(study, cli, results):
    rowkin.write(study, "study")
    assert "Coverage of the 90% intervals" in Path("study/report.html").read_text()
    assert abs(results("study")["coverage"]["covered"]["value"] - 0.9) < 0.02
    later = sales(1, 1_000)
    later.to_csv("later.csv", index=False)
    assert not cli("predict study/model.rowkin later.csv --interval 0.95 --out p.csv").status
    ran = cli("evaluate study/model.rowkin later.csv --interval 0.95 --out test")
    assert "Its 95% intervals covered" in ran.out
    found = results("test")["coverage"]
    assert found["covered"]["value"] == pytest.approx(
        share_covered(pd.read_csv("p.csv"), later["sold"])
    )
    assert not found["is_short"]
    assert len(found["thirds"]) == 3


def test_evaluate_finds_intervals_too_narrow_and_recalibrating_mends_them(study):
    tested = rowkin.evaluate(study, sales(1, 1_000, noise=2), recalibrate="intercept")
    assert "narrow_intervals" in {finding.kind for finding in tested.findings}
    later = sales(2, 4_000, noise=2)
    predicted = tested.recalibrated.predict(later, interval=0.9)
    assert 0.87 < share_covered(predicted, later["sold"]) < 0.93


def test_in_time_order_the_check_is_of_the_latest_rows():
    table = pd.concat([sales(0, 1_200), sales(1, 300, noise=3)], ignore_index=True)
    table["day"] = pd.date_range("2020-01-01", periods=len(table))
    study = rowkin.fit(table, "sold", time="day", models="glm", jobs=1)
    assert study.coverage.is_short
    assert "narrow_intervals" in {finding.kind for finding in study.findings}


def test_counts_have_whole_ends_that_follow_the_exposure():
    table = motor_portfolio(3_000)
    study = rowkin.fit(table, "claims", exposure="years", models="glm", jobs=1)
    rows = table.iloc[[0] * 4].assign(years=[0, 0.1, 100, np.nan])
    predicted = study.predict(rows, interval=0.95, rate=True)
    high = predicted["high"].to_numpy()
    assert high[0] == 0
    assert high[2] > predicted["prediction"].iloc[2] > high[1]
    assert np.isnan(high[3])
    assert not (high[:3] % 1).any()


def test_a_set_holds_the_predicted_class_and_is_refused_under_other_priors():
    table = clinic(400)
    study = rowkin.fit(table, "outcome", models="glm", threshold="recall=0.95", jobs=1)
    predicted = study.predict(table, interval=0.6)
    sets = predicted["set"].str.split("|")
    assert all(one in each for one, each in zip(predicted["prediction"], sets, strict=True))
    with pytest.raises(OptionError, match="shares in training"):
        study.predict(table, interval=0.9, priors={"died": 0.01})


@pytest.mark.parametrize("level", [90, 1.0, 0, "high", np.nan])
def test_a_level_that_is_no_share_is_refused(study, level):
    with pytest.raises(OptionError, match="share of the rows to cover"):
        study.predict(sales(1, 5), interval=level)


def test_a_level_beyond_the_held_out_rows_is_refused(study):
    with pytest.raises(OptionError, match=r"support up to 0\.998"):
        study.predict(sales(1, 5), interval=0.999)


def test_a_time_to_an_event_has_no_interval():
    folder = Path(__file__).parent.parent / "formats" / "2"
    with pytest.raises(OptionError, match="amounts, counts or classes"):
        rowkin.predict(folder / "competing.rowkin", cohort(20), interval=0.9)


def test_an_older_model_file_says_that_it_needs_a_refit():
    path = Path(__file__).parent.parent / "formats" / "1" / "counts.rowkin"
    with pytest.raises(OptionError, match="needs a refit"):
        rowkin.predict(path, path.with_suffix(".csv"), interval=0.9)
