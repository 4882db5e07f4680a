import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def patients(random):
    return pd.DataFrame(
        {
            "age": random.normal(60, 12, 2_000),
            "race": random.integers(1, 4, 2_000),
            "grade": random.integers(1, 6, 2_000),
            "children": random.poisson(1.2, 2_000),
        }
    )


def test_codes_out_of_order_are_found_and_a_category_settles_it(patients, audited, random):
    patients["ill"] = random.logistic(1.0 * (patients["race"] == 2)) > 0
    (finding,) = audited(patients)["numeric_codes"]
    assert finding.columns == ("race",)
    assert "numeric_codes" not in audited(patients, category="race")


def test_a_grade_that_bends_and_a_count_that_levels_off_are_left_alone(patients, audited, random):
    effect = patients["grade"] ** 2 / 10 + (patients["children"] > 0)
    patients["ill"] = random.normal(effect)
    assert "numeric_codes" not in audited(patients)


def test_a_rare_middle_value_marks_codes_even_in_a_small_table(audited, random):
    race = np.repeat([1, 2, 3], [100, 25, 70])
    ill = np.concatenate([np.arange(100) < 25, np.arange(25) < 11, np.arange(70) < 25])
    table = pd.DataFrame({"race": race, "age": random.normal(size=195), "ill": ill})
    assert "numeric_codes" in audited(table.sample(frac=1, random_state=0))
