"""One offline HTML file for any result."""

import html
import os
import platform
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

import pandas as pd
from markupsafe import Markup

from rowkin import __version__
from rowkin.data.output import replacing
from rowkin.data.output.manifest import PAPER_PREFIX
from rowkin.errors import OptionError
from rowkin.options.public import public
from rowkin.reporting.page import Chart, Page
from rowkin.reporting.rendering import templates

# The module of `pages` for each class of result. Both go by name, so that a report loads only the
# libraries behind its own result.
_PAGES = {
    "AgentModelFit": "agent_model_fit",
    "Audit": "audit",
    "Centrality": "centrality",
    "Evaluation": "evaluation",
    "Explanation": "explanation",
    "Impact": "impact",
    "Itemsets": "itemsets",
    "Links": "links",
    "Mining": "mining",
    "Motifs": "motifs",
    "Premium": "premium",
    "Revision": "revision",
    "Selection": "selection",
    "Simulation": "simulation",
    "Study": "study",
    "Sweep": "sweep",
}
# Another version of one of these may change a result.
_LIBRARIES = ("numpy", "pandas", "scipy", "sklearn", "glum", "lightgbm", "jax", "numba")
_XML_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'


@dataclass(frozen=True, repr=False)
class Report:
    """A report. It shows itself in a notebook.

    Attributes
    ----------
    page
        Its content as data: the title, the verdict, the findings and the sections.
    html
        The text of the file.
    attachments
        By name, the figures and tables that `rowkin.write` also puts in files of their own.
    """

    page: Page
    html: str
    attachments: Mapping[str, str | pd.DataFrame] = field(default_factory=dict)

    @property
    def figures(self) -> dict[str, Any]:
        """The matplotlib figure of each chart, by title."""
        return {each.title: each.picture for each in self.page.blocks if isinstance(each, Chart)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the HTML file. An older one stays as it was until the new one is complete."""
        with replacing(path) as scratch:
            scratch.write_bytes(self.html.encode())

    def __repr__(self) -> str:
        return "\n".join([self.page.title, *self.page.verdict])

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        style = "width:100%;height:80vh;border:0"
        # The links of the contents would otherwise lead to the notebook's own address.
        framed = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return f'<iframe sandbox srcdoc="{html.escape(framed)}" style="{style}"></iframe>'


@public()
def report(result: Any, *, command: str | None = None) -> Report:
    """Set out the result of any command as one page: the verdict, the evidence, what was done.

    The page needs no network and holds no script. Your matplotlib settings do not change it, and
    it does not change them.

    Parameters
    ----------
    result
        What `fit`, `audit`, `explain` or another command returned.
    command
        Quoted at the foot of the page, as the way to repeat the result.

    Returns
    -------
    Report
        It has the `html` and the `figures`, and can `save` itself.

    See Also
    --------
    write : The report, with results.json and the result's own files, in a folder.
    plot : One chart.

    Examples
    --------
    >>> import rowkin
    >>> from rowkin.data.examples import motor_portfolio
    >>> selection = rowkin.select(motor_portfolio(1_000), "claims", exposure="years")
    >>> list(report(selection).figures)
    ['Scores', 'Stability']
    """
    page = _page_maker(type(result))(result)
    # Drawing is most of a report's time, so a figure with a file of its own is drawn only once.
    svg = cache(_svg)
    text = templates.get_template("report.html").render(
        page=page, command=command, versions=versions(), svg=svg
    )
    return Report(page, text, _attachments(page, svg))


def _attachments(page: Page, svg: Callable[[Any], Markup]) -> dict[str, str | pd.DataFrame]:
    files: dict[str, str | pd.DataFrame] = {}
    legends = []
    for block in page.blocks:
        if isinstance(block, str) or not block.file:
            continue
        if isinstance(block, Chart):
            name = f"{PAPER_PREFIX}{block.file}.svg"
            files[name] = _XML_DECLARATION + str(svg(block.picture))
            if block.data is not None:
                files[f"{PAPER_PREFIX}{block.file}.csv"] = block.data
        else:
            name = f"{PAPER_PREFIX}{block.file}.csv"
            files[name] = block.cells
        legends.append({"file": name, "title": block.title, "legend": block.caption})
    if legends:
        files[f"{PAPER_PREFIX}legends.csv"] = pd.DataFrame(legends)
    return files


def versions() -> dict[str, str]:
    """Those of rowkin, of Python, and of the numerical libraries that have been loaded."""
    loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    return {"rowkin": __version__, "Python": platform.python_version(), **loaded}


def _page_maker(result_class: type) -> Callable[[Any], Page]:
    for base in result_class.__mro__:
        # Other libraries have a `Study` or an `Explanation` too.
        is_ours = base.__module__.startswith("rowkin.")
        if is_ours and base.__name__ in _PAGES:
            return import_module(f"rowkin.reporting.pages.{_PAGES[base.__name__]}").page
    raise OptionError(
        f"There is no report of a {result_class.__name__}. Pass the result of a rowkin command."
    )


def _svg(picture: Any) -> Markup:
    if isinstance(picture, Markup):
        return picture
    # A page without figures does not wait for matplotlib.
    from rowkin.reporting.charts.style import to_svg

    return Markup(to_svg(picture))
