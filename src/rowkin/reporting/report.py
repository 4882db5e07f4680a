"""One offline HTML file for any result."""

import html
import os
import platform
import sys
from dataclasses import dataclass
from importlib import import_module
from itertools import groupby
from typing import Any

from markupsafe import Markup

from rowkin import __version__
from rowkin.data.output import replacing
from rowkin.errors import require
from rowkin.reporting.page import Chart, Page
from rowkin.reporting.rendering import templates

# Each page is imported only when it is needed, with the libraries behind it.
_PAGES = {
    "Study": "study",
    "Sweep": "sweep",
    "Premium": "premium",
    "AgentModelFit": "agent_model_fit",
    "Simulation": "simulation",
    "Mining": "mining",
    "Centrality": "centrality",
    "Itemsets": "itemsets",
    "Links": "links",
    "Audit": "audit",
    "Evaluation": "evaluation",
    "Selection": "selection",
    "Explanation": "explanation",
}
_LIBRARIES = ("numpy", "pandas", "scipy", "sklearn", "glum", "lightgbm", "jax", "numba")


@dataclass(frozen=True, repr=False)
class Report:
    """A report. It shows itself in a notebook."""

    page: Page
    html: str

    @property
    def figures(self) -> dict[str, Any]:
        """The matplotlib figure of each chart, by title."""
        blocks = [block for section in self.page.sections for block in section.blocks]
        return {block.title: block.picture for block in blocks if isinstance(block, Chart)}

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as scratch:
            scratch.write_text(self.html, "utf-8")

    def __repr__(self) -> str:
        return "\n".join([self.page.title, *self.page.verdict])

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        style = "width:100%;height:80vh;border:0"
        return f'<iframe sandbox srcdoc="{html.escape(self.html)}" style="{style}"></iframe>'


def versions() -> dict[str, str]:
    loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    return {"rowkin": __version__, "Python": platform.python_version(), **loaded}


def report(result: Any, *, command: str | None = None) -> Report:
    """Draw the result of any command. `command` is quoted as the way to repeat it."""
    kind = type(result).__name__
    require(kind in _PAGES, f"There is no report of a {kind}. Pass the result of a rowkin command.")
    page = import_module(f"rowkin.reporting.pages.{_PAGES[kind]}").page(result)
    text = templates.get_template("report.html").render(
        page=page, command=command, versions=versions(), svg=_svg, runs=_runs
    )
    return Report(page, text)


def _runs(blocks: Any) -> list[tuple[str, list[Any]]]:
    """Neighbouring blocks of one kind, so that charts can sit side by side."""
    return [(kind, list(run)) for kind, run in groupby(blocks, lambda block: type(block).__name__)]


def _svg(picture: Any) -> Markup:
    if isinstance(picture, Markup):
        return picture
    from rowkin.reporting.charts.drawing import to_svg

    return Markup(to_svg(picture))
