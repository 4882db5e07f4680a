import ast
from dataclasses import dataclass, fields
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import rowkin
from rowkin import OptionError, reporting


def test_a_subclass_of_a_result_gets_the_page_of_its_base(selection):
    @dataclass(frozen=True, repr=False, kw_only=True)
    class Annotated(type(selection)):
        note: str = ""

    values = {field.name: getattr(selection, field.name) for field in fields(selection)}
    assert rowkin.report(Annotated(**values)).html == rowkin.report(selection).html


def test_a_stranger_with_the_name_of_a_result_is_refused():
    class Study:
        pass

    with pytest.raises(OptionError, match="no report of a Study"):
        rowkin.report(Study())


def test_an_unknown_option_is_refused(selection):
    with pytest.raises(OptionError, match="no option 'comand'"):
        rowkin.report(selection, comand="rowkin select")


def test_no_module_imports_itself_back_even_by_name():
    root = Path(reporting.__file__).parent
    imports = {}
    for path in root.rglob("*.py"):
        name = ".".join(["rowkin.reporting", *path.relative_to(root).with_suffix("").parts])
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        imports[name] = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    for importer, package in (("report", "pages"), ("plots", "charts")):
        by_name = {name for name in imports if name.startswith(f"rowkin.reporting.{package}.")}
        imports[f"rowkin.reporting.{importer}"] |= by_name
    # It raises if there is a circle.
    TopologicalSorter(imports).prepare()
