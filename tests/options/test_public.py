import inspect
import re
from dataclasses import fields

import pytest

import rowkin
from rowkin import InputError, OptionError
from rowkin.cli.app import app
from rowkin.options.network import EdgeKeywords, Edges
from rowkin.options.reading import Reading, ReadingKeywords
from rowkin.options.task import TaskKeywords, TaskSpec

FUNCTIONS = [
    each
    for package in (rowkin, rowkin.network)
    for name in package.__all__
    if inspect.isfunction(each := getattr(package, name))
]
COMMANDS = [name for name in app if name in rowkin.__all__ and name not in ("simulate", "learn")]
# What only one door can have: a place to write, or an object in memory.
ONLY_IN_A_TERMINAL = {"out"}
ONLY_IN_PYTHON = {
    "explain": {"y", "exposure", "background", "link", "spool"},
    "premium": {"frequency", "severity"},
}


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda each: each.__name__)
def test_every_option_has_a_type_and_a_description(function):
    described = re.findall(r"^(\w+(?:, \w+)*)(?: : .*)?\n {4}", inspect.getdoc(function), re.M)
    for name, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty, name
        assert name in ", ".join(described).split(", "), name
    assert "Returns\n---" in inspect.getdoc(function)


@pytest.mark.parametrize(
    ("group", "keywords"),
    [(Reading, ReadingKeywords), (Edges, EdgeKeywords), (TaskSpec, TaskKeywords)],
)
def test_an_editor_sees_the_same_options_that_a_call_takes(group, keywords):
    # The target is an argument of its own, and an edge list shares `header` with the table.
    elsewhere = {TaskSpec: {"target"}, Edges: {"header"}}.get(group, set())
    assert {field.name for field in fields(group)} - elsewhere == set(keywords.__annotations__)


@pytest.mark.parametrize("command", COMMANDS)
def test_an_option_has_one_name_in_both_doors(command):
    arguments = app[command].assemble_argument_collection()
    spellings = [
        {name.removeprefix("--").replace("-", "_").lower() for name in argument.names}
        for argument in arguments
        if argument.show and not argument.children and not argument.field_info.is_positional_only
    ]
    parameters = list(inspect.signature(getattr(rowkin, command)).parameters.values())
    in_python = {each.name for each in parameters}
    assert [each for each in spellings if not each & (in_python | ONLY_IN_A_TERMINAL)] == []
    keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert keywords - set().union(*spellings) == ONLY_IN_PYTHON.get(command, set())


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (rowkin.audit, {"models": ["glm"]}),
        (rowkin.select, {"threshold": 0.3}),
        (rowkin.sweep, {"model": "glm", "option": "rows", "shuffles": 9}),
        (rowkin.fit, {"exposer": "years"}),
        (rowkin.fit, {"select_by": "f"}),
        (rowkin.fit, {"tweedie_power": 1.2}),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(function, options, patients):
    with pytest.raises(OptionError, match=list(options)[-1]):
        function(patients, "outcome", **options)


def test_a_message_spells_options_as_its_caller_would_type_them(patients, cli):
    graded = patients.assign(outcome=patients.index % 4)
    with pytest.raises(InputError, match="task='count'") as raised:
        rowkin.fit(graded, "outcome")
    assert "--" not in str(raised.value)
    graded.to_csv("graded.csv", index=False)
    assert "--task count" in cli("fit graded.csv --target outcome --out study").err


def test_python_takes_the_command_lines_spelling_of_model_options(patients):
    as_typed = rowkin.fit(
        patients, "outcome", models="glm", set="glm.penalty=50", bands="age=50,60"
    )
    nested = {"options": {"glm": {"penalty": 50}}, "bands": {"age": [50, 60]}}
    as_nested = rowkin.fit(patients, "outcome", models=["glm"], **nested)
    assert (
        as_typed.scores == as_nested.scores != rowkin.fit(patients, "outcome", models="glm").scores
    )
