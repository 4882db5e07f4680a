import pytest
from pandas.testing import assert_frame_equal

import rowkin
from rowkin import DataError, OptionError


@pytest.fixture
def study(patients):
    return rowkin.fit(patients[:300], "outcome", models="glm")


def test_a_file_is_read_as_its_options_say(study, patients, tmp_path):
    path = tmp_path / "later.csv"
    path.write_text(patients.to_csv(index=False, na_rep="unknown", lineterminator="\n"), "utf-8")
    assert_frame_equal(
        rowkin.permutation_importance(study, path, missing="unknown"),
        rowkin.permutation_importance(study, patients),
    )


def test_a_saved_model_takes_no_y_and_no_rows_that_it_was_trained_on(study, patients):
    with pytest.raises(OptionError, match="`y`"):
        rowkin.permutation_importance(study, patients, patients["outcome"])
    with pytest.raises(DataError, match="not trained on"):
        rowkin.permutation_importance(study, patients[:300])
