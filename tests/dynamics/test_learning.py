import inspect
from dataclasses import fields

import pytest

import rowkin
from rowkin import OptionError
from rowkin.dynamics import AgentModel
from rowkin.dynamics.housing.settings import (
    HousingFitKeywords,
    HousingFitOptions,
    Market,
)
from rowkin.dynamics.opinions.settings import (
    OpinionFitKeywords,
    OpinionFitOptions,
)
from rowkin.dynamics.schelling.settings import (
    Neighbourhood,
    SchellingFitKeywords,
)
from rowkin.dynamics.settings import SearchKeywords
from rowkin.options.reading import ReadingKeywords


@pytest.mark.parametrize(
    ("keywords", "groups"),
    [
        (OpinionFitKeywords, [OpinionFitOptions]),
        (SchellingFitKeywords, [Neighbourhood]),
        (HousingFitKeywords, [HousingFitOptions, Market]),
    ],
)
def test_editors_and_help_show_exactly_the_options_that_a_model_uses(keywords, groups):
    used = {field.name for group in groups for field in fields(group)}
    shared = SearchKeywords.__annotations__ | ReadingKeywords.__annotations__
    assert keywords.__annotations__.keys() - shared.keys() == used
    assert used <= inspect.signature(rowkin.learn).parameters.keys()
    assert used <= set(rowkin.learn.__doc__.splitlines())


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("housing", {"rule": "count"}, "`rule` is an option of 'schelling', not of 'housing'"),
        ("opinions", {"rounds": 5}, "`rounds` is an option of 'your own model'"),
        (AgentModel(), {"decimal": ","}, "`decimal` is an option of 'opinions', "),
        ("opinions", {"restarts": 0}, "`restarts` must be at least 1"),
        ("opinion", {}, "Did you mean 'opinions'"),
    ],
)
def test_an_unused_or_impossible_option_is_refused(model, options, message):
    with pytest.raises(OptionError, match=message):
        rowkin.learn(model, {}, **options)


@pytest.mark.parametrize("name", ["fix", "fixed"])
def test_both_doors_take_both_spellings_of_a_held_parameter(name, cli, results):
    rowkin.simulate("schelling", size=12, steps=2).tables["grids"].to_csv("grids.csv", index=False)
    fit = rowkin.learn("schelling", "grids.csv", **{name: {"leaving": 0.75}})
    assert fit.parameters["leaving"].value == 0.75
    assert cli(f"learn schelling grids.csv --{name} leaving=0.75 --out out").status == 0
    assert results("out")["parameters"]["leaving"]["value"] == 0.75
