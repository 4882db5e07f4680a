import inspect
from dataclasses import fields

import pandas as pd
import pytest

import rowkin
from rowkin import OptionError
from rowkin.dynamics.housing.settings import (
    HousingKeywords,
    HousingSettings,
)
from rowkin.dynamics.opinions.settings import (
    OpinionKeywords,
    OpinionSettings,
    Population,
)
from rowkin.dynamics.schelling.settings import (
    SchellingKeywords,
    SchellingSettings,
)
from rowkin.dynamics.settings import SweepKeywords


@pytest.mark.parametrize("model", ["opinions", "schelling", "housing"])
def test_replicates_differ_and_are_reproducible(model):
    first, second = (rowkin.simulate(model, replicates=10, jobs=jobs).runs for jobs in (1, 2))
    pd.testing.assert_frame_equal(first, second)
    assert not first.drop(columns="replicate").duplicated().any()


@pytest.mark.parametrize(
    ("keywords", "groups"),
    [
        (OpinionKeywords, [OpinionSettings, Population]),
        (SchellingKeywords, [SchellingSettings]),
        (HousingKeywords, [HousingSettings]),
    ],
)
def test_editors_and_help_show_exactly_the_options_that_a_model_uses(keywords, groups):
    used = {field.name for group in groups for field in fields(group)}
    assert keywords.__annotations__.keys() - SweepKeywords.__annotations__.keys() == used
    assert used <= inspect.signature(rowkin.simulate).parameters.keys()
    assert used <= set(rowkin.simulate.__doc__.splitlines())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actors": 5}, "`actors` is an option of 'opinions', not of 'schelling'"),
        ({"treshold": 0.5}, "Did you mean 'threshold'"),
        ({"density": 2}, "`density` must be from 0 to 1"),
        ({"sweep": "size"}, "`sweep` and `values` together"),
        ({"sweep": "homes", "values": [1]}, "no setting 'homes'"),
        ({"sweep": "size", "values": ["big"]}, "`size` cannot be 'big'"),
    ],
)
def test_an_unused_or_impossible_option_is_refused(options, message):
    with pytest.raises(OptionError, match=message):
        rowkin.simulate("schelling", **options)


def test_the_command_names_an_option_as_it_is_typed(cli):
    assert "--density must be" in cli("simulate schelling --density 2 --out run").err
