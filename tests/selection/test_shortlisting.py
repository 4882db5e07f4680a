import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import rowkin
from rowkin.models.catalogue import model_named
from rowkin.prepare import shortlist
from rowkin.prepare.features import Feature, Features
from rowkin.selection import folds


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    values = pd.DataFrame(random.normal(size=(150, 12))).add_prefix("x")
    return values.assign(y=3 * values["x9"] + random.normal(size=len(values)))


@pytest.fixture(scope="module")
def shortlisted_study(table):
    """With the rows from which each shortlist was drawn up."""
    sizes = []

    def counting(features, outcome, task, original=folds.with_shortlist):
        sizes.append(len(features))
        return original(features, outcome, task)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shortlist, "_LENGTHS", (2,))
        patch.setattr(shortlist, "_MOST_ROWS_A_FEATURE", 100)
        patch.setattr(folds, "with_shortlist", counting)
        return rowkin.fit(table, "y", models="glm,tables", effort="quick", jobs=1), sizes


def test_each_fold_draws_up_its_own_list_and_the_glm_sees_every_column(shortlisted_study):
    study, sizes = shortlisted_study
    assert sizes == [120] * 5 + [150]
    assert study.models["tables"].scores["r2"].value > 0.7
    assert np.count_nonzero(study.model.models["glm"].predictor.coefficients) == 12


@pytest.mark.parametrize("name", ["boosted", "forest", "kernel"])
def test_a_model_of_a_shortlist_is_that_of_those_columns_alone(table, shortlisted_study, name):
    problem = shortlisted_study[0].problem
    values = table.drop(columns="y").to_numpy()
    listed = [4, 9]
    info = [Feature(each, each, is_set_aside=True) for each in table.columns[:-1]]
    for index in listed:
        info[index] = structs.replace(info[index], is_set_aside=False)

    def predicted(features):
        fitted = model_named(name).learn(features, problem.outcome, problem.task)
        return fitted.predictor.linear_predictor(features.values)

    alone = Features(values[:, listed], tuple(info[index] for index in listed))
    np.testing.assert_array_equal(predicted(Features(values, tuple(info))), predicted(alone))
