"""The commands that simulate and learn agent-based models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import rowkin
from rowkin.cli.options import Cluster, Jobs, ReadingOptions, Seed, keywords, listed_values, pairs
from rowkin.cli.terminal import run_into
from rowkin.dynamics.housing.settings import HousingFitOptions, HousingSettings, Market
from rowkin.dynamics.opinions.settings import OpinionFitOptions, OpinionSettings
from rowkin.dynamics.schelling.settings import Neighbourhood, SchellingSettings
from rowkin.errors import OptionError
from rowkin.spelling import option

simulate = App("simulate", help="Simulate an agent-based model, into the files that learn reads.")
learn = App("learn", help="Learn an agent-based model from what was observed.")
_SETTINGS = Parameter(name="*", group="The model")


@dataclass(frozen=True, kw_only=True)
class SimulateOptions:
    """How often to simulate.

    Parameters
    ----------
    out
        The folder for the report, the first run's trace and truth, and runs.csv.
    replicates
        How many runs, at each value of the sweep.
    sweep
        A setting to vary.
    values
        Its values, separated by commas.
    """

    out: Path
    replicates: int = 1
    sweep: str | None = None
    values: str = ""
    seed: Seed = 0
    jobs: Jobs = None
    cluster: Cluster = None

    def run(self, model: Any, **options: Any) -> None:
        options |= {
            "replicates": self.replicates,
            "sweep": self.sweep,
            "values": listed_values(self.values),
            "seed": self.seed,
            "jobs": self.jobs,
            "cluster": self.cluster,
        }
        run_into(
            self.out,
            lambda: rowkin.simulate(model, **options),
            inputs=_paths(options),
        )


@dataclass(frozen=True, kw_only=True)
class LearnOptions:
    """How to fit.

    Parameters
    ----------
    out
        The folder for the report and the tables.
    fixed
        A parameter to hold, as in attraction=0.1. Repeatable.
    restarts
        How many starting points to try.
    """

    out: Path
    fixed: Annotated[tuple[str, ...], Parameter(alias="--fix")] = ()
    restarts: int | None = None
    seed: Seed = 0
    jobs: Jobs = None
    cluster: Cluster = None

    def run(self, model: Any, data: Path, **options: Any) -> None:
        options |= {
            "fixed": _named_numbers(self.fixed, "fixed"),
            "restarts": self.restarts,
            "seed": self.seed,
            "jobs": self.jobs,
            "cluster": self.cluster,
        }
        run_into(
            self.out,
            lambda: rowkin.learn(model, data, **options),
            inputs=[data, *_paths(options)],
        )


Simulating = Annotated[SimulateOptions, Parameter(name="*")]
Learning = Annotated[LearnOptions, Parameter(name="*")]
Directed = Annotated[bool | None, Parameter(negative="--undirected")]


def _paths(options: dict[str, Any]) -> list[Path]:
    return [value for value in options.values() if isinstance(value, Path)]


def _named_numbers(texts: tuple[str, ...], option_name: str) -> dict[str, float]:
    flag = option(option_name)
    given = pairs(texts, flag)
    try:
        return {name: float(value) for name, value in given.items()}
    except ValueError:
        raise OptionError(f"{flag} takes NAME=NUMBER, not {' '.join(texts)!r}.") from None


@simulate.command(name="opinions")
def simulate_opinions(
    *,
    simulating: Simulating,
    edges: Path | None = None,
    directed: Directed = None,
    settings: Annotated[OpinionSettings | None, _SETTINGS] = None,
) -> None:
    """Bounded confidence with backfire.

    Parameters
    ----------
    edges
        A network along which actors meet. By default any two may.
    directed
        Whether an edge's first node influences its second, and not the reverse.
    """
    simulating.run("opinions", edges=edges, directed=directed, **keywords(settings))


@simulate.command(name="schelling")
def simulate_schelling(
    *, simulating: Simulating, settings: Annotated[SchellingSettings | None, _SETTINGS] = None
) -> None:
    """Schelling's segregation on a grid."""
    simulating.run("schelling", **keywords(settings))


@simulate.command(name="housing")
def simulate_housing(
    *, simulating: Simulating, settings: Annotated[HousingSettings | None, _SETTINGS] = None
) -> None:
    """A housing market of locations and income classes."""
    simulating.run("housing", **keywords(settings))


@dataclass(frozen=True, kw_only=True)
class OpinionFitFlags(OpinionFitOptions):
    """The options of `learn opinions`, as they are typed.

    Parameters
    ----------
    scale
        The survey's lowest and highest answer, or all its labels from the lowest, separated by
        commas. By default as the answers show.
    anchors
        An action and its position from -1 to 1, as in left=-1. Repeatable.
    """

    actions: Path | None = None
    survey: Path | None = None
    scale: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    edges: Path | None = None
    directed: Directed = None
    mutual: Annotated[bool | None, Parameter(negative="--no-mutual")] = None
    anchors: Annotated[tuple[str, ...], Parameter(alias="--anchor")] = ()  # type: ignore[assignment]
    truth: Path | None = None
    scores: Path | None = None


@learn.command(name="opinions")
def learn_opinions(
    interactions: Path,
    /,
    *,
    learning: Learning,
    options: Annotated[OpinionFitFlags | None, Parameter(name="*")] = None,
    reading: ReadingOptions = None,
) -> None:
    """Each actor's opinion over time, each interaction's sign, and the thresholds and rates.

    Parameters
    ----------
    interactions
        A log with the columns time, source, target and, if you like, count.
    """
    options = options or OpinionFitFlags()
    parsed = {
        "scale": listed_values(options.scale or "") or None,
        "anchors": _named_numbers(options.anchors, "anchors"),
    }
    learning.run("opinions", interactions, **keywords(options, reading) | parsed)


@learn.command(name="schelling")
def learn_schelling(
    grids: Path,
    /,
    *,
    learning: Learning,
    neighbourhood: Annotated[Neighbourhood | None, _SETTINGS] = None,
    reading: ReadingOptions = None,
) -> None:
    """The threshold of like neighbours under which agents move.

    Parameters
    ----------
    grids
        A table with the columns time, row, column and type, which is 0 for an empty cell.
    """
    learning.run("schelling", grids, **keywords(neighbourhood, reading))


@learn.command(name="housing")
def learn_housing(
    observed: Path,
    /,
    *,
    learning: Learning,
    options: Annotated[HousingFitOptions | None, Parameter(name="*")] = None,
    market: Annotated[Market | None, _SETTINGS] = None,
    reading: ReadingOptions = None,
) -> None:
    """Who lives in each location, and a forecast.

    Parameters
    ----------
    observed
        A table with the columns time, location, price and deals.
    """
    learning.run("housing", observed, **keywords(options, market, reading))
