"""What docs/architecture.md says of the source, beyond the layers that import-linter holds."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import rowkin
from rowkin.models.catalogue import CATALOGUE

PACKAGE = Path(rowkin.__file__).parent
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): (
        path.read_text("utf-8")
    )
    for path in PACKAGE.rglob("*.py")
}
ASKS_WHICH_TASK = re.compile(
    r"""isinstance\([\w.]*(task|family)\b
    | (?<!for\ )(task|family)(\.name)?\ (==|!=|in|not\ in|is)\ (?!None|not\ None)\(?["A-Z]
    | (if|not|and|or|bool\()\ ?[\w.]*(task|subject)\.classes\b(?![\[.])
    """,
    re.VERBOSE,
)


def imported_by(source):
    """Every module that it imports anywhere, or may import by a string that starts alike."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in SOURCES else node.module
        elif isinstance(node, ast.Constant) and node.value in SOURCES and node.value != "rowkin":
            yield node.value


def test_no_modules_import_each_other_in_a_circle():
    graph = {name: set(imported_by(source)) & SOURCES.keys() for name, source in SOURCES.items()}
    graph["rowkin.models.catalogue"] |= {
        f"rowkin.models.{entry.module or name}" for name, entry in CATALOGUE.items()
    }
    for module, package in (("report", "pages"), ("plots", "charts")):
        if "import_module" in SOURCES[f"rowkin.reporting.{module}"]:
            inside = {name for name in SOURCES if name.startswith(f"rowkin.reporting.{package}.")}
            graph[f"rowkin.reporting.{module}"] |= inside
    assert len(list(TopologicalSorter(graph).static_order())) == len(SOURCES)


def test_at_most_ten_files_ask_which_task_they_have():
    asking = [name for name, source in SOURCES.items() if ASKS_WHICH_TASK.search(source)]
    assert "rowkin.models.outside" in asking
    assert len(asking) <= 10, asking


def test_nothing_branches_on_the_name_of_a_model():
    names = "|".join([*CATALOGUE, "blend"])
    branching = re.compile(
        rf'(==|!=) "({names})"|"({names})" (not )?in |models(\[|\.get\()"({names})"'
    )
    assert [name for name, source in SOURCES.items() if branching.search(source)] == []
