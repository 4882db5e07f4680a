"""What `--help` adds to a command's docstring: examples first, and headings among its options."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cyclopts import App
from cyclopts.help import DefaultFormatter, HelpEntry, HelpPanel
from rich.console import Console, ConsoleOptions


class HelpPage(DefaultFormatter):
    """One command's help.

    Parameters
    ----------
    *examples
        Command lines, without the word rowkin.
    headings
        For each heading, the options or commands that move under it, separated by spaces. Any
        other stays under the heading that its declaration gives it.
    """

    def __init__(self, *examples: str, headings: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.examples = [f"rowkin {example}" for example in examples]
        self.headings = {title: names.split() for title, names in (headings or {}).items()}

    def render_usage(self, console: Console, options: ConsoleOptions, usage: Any) -> None:
        console.print("Examples:" if len(self.examples) > 1 else "Example:", style="bold")
        for example in self.examples:
            # A line break would spoil it for pasting.
            console.print(f"  {example}", soft_wrap=True, markup=False, highlight=False)
        console.print()
        super().render_usage(console, options, usage)

    def __call__(self, console: Console, options: ConsoleOptions, panel: HelpPanel) -> None:
        for part in self.split(panel):
            super().__call__(console, options, part)

    def split(self, panel: HelpPanel) -> Iterator[HelpPanel]:
        rest = {_name(entry): entry for entry in panel.entries}
        moved = {
            title: [rest.pop(name) for name in names if name in rest]
            for title, names in self.headings.items()
        }
        title = "Options" if panel.title in ("Parameters", "Commands") else panel.title
        own = {title: list(rest.values())}
        for title, entries in (moved | own if panel.format == "command" else own | moved).items():
            if entries:
                yield panel.copy(title=title, entries=entries)


def _name(entry: HelpEntry) -> str:
    return entry.display_labels[0].removeprefix("--")


_INPUTS = {"Which columns are inputs": "drop keep category sensitive"}
_STUDY = {
    "The kind of target": "task order family tweedie-power positive",
    "The time to an event": "follow-up horizon entry censored",
    **_INPUTS,
    "Flawed rows and cells": "blank-target bad-rows synthetic wild-cells",
}
_PREPARING = {"Preparing the columns": "bands log impute oversample select select-by project"}
_OUTPUTS = {"What to predict": "interval rate perils counts horizon prior"}
_SAMPLING = {"Sampling": "sample error exact sampled alpha delta bound"}
_EDGE_COLUMNS = {"The edges' columns": "weight distance time edge-label two-mode"}

PAGES = {
    "": HelpPage(
        "demo",
        "fit policies.csv --target claims --exposure years --out study",
        "fit --help",
        headings={
            "Start here": "demo",
            "Model a table": "fit predict explain evaluate export",
            "Look at a table first": "audit select sweep",
            "Price insurance": "premium revise impact",
            "Study a network, or mine patterns": "centrality links motifs mine itemsets",
            "Agent-based models": "simulate learn",
        },
    ),
    "demo": HelpPage("demo", "demo premium --data-only --out book"),
    "fit": HelpPage(
        "fit patients.csv --target outcome --out study",
        "fit policies.csv --target claims --exposure years --out study",
        "fit cohort.csv --target status --follow-up years --horizon 5 --out study",
        "fit people.csv --target adopted --id person --edges friendships.csv --out study",
        headings=_STUDY | _PREPARING | {"More for the report": "by shuffles seeds"},
    ),
    "predict": HelpPage(
        "predict study/model.rowkin new.csv --out predictions.csv", headings=_OUTPUTS
    ),
    "explain": HelpPage(
        "explain study/model.rowkin new.csv --row 17 --out why",
        headings={"Which rows to word": "row id sentences", "Sampling": "samples exact"},
    ),
    "evaluate": HelpPage(
        "evaluate study/model.rowkin next_year.csv --out later",
        "evaluate study/model.rowkin other_hospital.csv --recalibrate intercept --out validated",
        headings={"What to score": "time by horizon interval", "Which rows": "all-rows bad-rows"},
    ),
    "export": HelpPage(
        "export study/model.rowkin --out calculator.html",
        "export study/model.rowkin --dialect postgres --table policies --out price.sql",
        headings={"SQL": "dialect table keep"} | _OUTPUTS,
    ),
    "premium": HelpPage(
        "premium policies.csv claims.csv --id policy_id --amount cost --exposure years --out rates",
        headings={
            "Joining the claims": "claim-time claim-id cover count bad-rows",
            "Large losses and distributions": "cap large-losses family tweedie-power",
        }
        | _INPUTS
        | _PREPARING,
    ),
    "revise": HelpPage(
        "revise rates/model.rowkin policies.csv --edits edited.xlsx --out revised",
        headings={"What is refitted": "lock unlock refit", "The rows": "id bad-rows"},
    ),
    "impact": HelpPage(
        "impact revised/model.rowkin policies.csv --against rates/model.rowkin --out moves",
        "impact revised/model.rowkin policies.csv --current price --overall 0 --out moves",
        headings={
            "The old prices": "against against-use current",
            "Limits": "cap floor overall",
            "The rows": "by id bad-rows",
        },
    ),
    "audit": HelpPage("audit patients.csv --target outcome --out audit", headings=_STUDY),
    "select": HelpPage("select patients.csv --target outcome --k 5 --out ranking", headings=_STUDY),
    "sweep": HelpPage(
        "sweep patients.csv --target outcome --model forest --option rows --out sweep",
        "sweep cars.csv --target price --model boosted --option max_depth --values 2,4 --out sweep",
        headings=_STUDY | _PREPARING,
    ),
    "links": HelpPage(
        "links friendships.csv --top 5 --out links",
        headings={
            "The nodes' attributes": "nodes id",
            "The method": "measures classifier negatives test-negatives sweep values",
        }
        | _EDGE_COLUMNS,
    ),
    "mine": HelpPage(
        "mine colleagues.csv --nodes staff.csv --id person --label role --min-support 200 "
        "--max-size 4 --out patterns",
        headings={"The vertices' labels": "nodes id label"} | _EDGE_COLUMNS | _SAMPLING,
    ),
    "motifs": HelpPage(
        "motifs friendships.csv --size 3 --out motifs", headings=_SAMPLING | _EDGE_COLUMNS
    ),
    "centrality": HelpPage(
        "centrality friendships.csv --out central",
        "centrality friendships.csv --nodes people.csv --id person --out central",
        headings={"The nodes' attributes": "nodes id"} | _SAMPLING | _EDGE_COLUMNS,
    ),
    "itemsets": HelpPage(
        "itemsets patients.csv --min-frequency 0.1 --out itemsets",
        "itemsets sales.csv --items product --basket receipt --out itemsets",
        headings={"What the items are": "items basket drop"} | _SAMPLING,
    ),
    "simulate": HelpPage(
        "simulate opinions --out run", headings={"Models": "opinions schelling housing"}
    ),
    "simulate opinions": HelpPage(
        "simulate opinions --scenario high_contrast --out run",
        headings={"The survey": "waves noise levels gaps"},
    ),
    "simulate schelling": HelpPage("simulate schelling --replicates 5 --out run"),
    "simulate housing": HelpPage("simulate housing --out run"),
    "learn": HelpPage(
        "learn schelling run/grids.csv --out learned",
        headings={"Models": "opinions schelling housing"},
    ),
    "learn opinions": HelpPage(
        "learn opinions run/interactions.csv --actions run/actions.csv --out learned",
        headings={
            "The logs": "actions survey scale steps",
            "The kind of log": "logged mutual influenced edges directed",
            "Checking the fit": "truth scores",
        },
    ),
    "learn schelling": HelpPage("learn schelling run/grids.csv --out learned"),
    "learn housing": HelpPage("learn housing run/observed.csv --out learned"),
}


def commands_of(app: App, path: Sequence[str] = ()) -> Iterator[tuple[str, App]]:
    """The app and every command below it, each with the words that call it."""
    yield " ".join(path), app
    for name in app:
        if not name.startswith("-"):
            yield from commands_of(app[name], [*path, name])
