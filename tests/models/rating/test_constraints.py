import pandas as pd
import pytest

from rowkin import OptionError
from rowkin.models import RatingTables


@pytest.fixture
def drivers(random):
    X = pd.DataFrame(random.normal(size=(400, 2)), columns=["driver_age", "power"])
    return X, X["driver_age"] ** 2 + random.normal(size=400)


def test_a_column_is_named_whatever_its_case_spacing_and_underscores(drivers):
    model = RatingTables(bands={"Driver Age": [-1, 1]}).fit(*drivers)
    assert len(model.tables_["driver_age"]) == 3


@pytest.mark.parametrize("pair", ["power:power", "power:POWER", "power", "a:b:c"])
def test_a_pair_needs_two_different_columns(drivers, pair):
    with pytest.raises(OptionError, match="A pair names two columns"):
        RatingTables(forced_pairs=[pair]).fit(*drivers)
