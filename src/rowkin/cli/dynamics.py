"""The commands that simulate and learn agent-based models."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

import rowkin
from rowkin.cli.options import Cluster, Jobs, ReadingOptions, Seed, keywords, listed_values, pairs
from rowkin.cli.terminal import run_into
from rowkin.dynamics.settings import (
    HousingSettings,
    Market,
    Neighbourhood,
    OpinionSettings,
    SchellingSettings,
)
from rowkin.errors import OptionError

simulate = App("simulate", help="Simulate an agent-based model, into the files that learn reads.")
learn = App("learn", help="Learn an agent-based model from what was observed.")
_SETTINGS = Parameter(name="*", group="The model")


@dataclass(frozen=True, kw_only=True)
class Runs:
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

    def run(self, model: str, settings: Any, tables: str, **inputs: Any) -> None:
        options: dict[str, Any] = (
            keywords(settings) | asdict(self) | {"values": listed_values(self.values)} | inputs
        )
        del options["out"]
        run_into(
            self.out,
            lambda: rowkin.simulate(model, **options),
            inputs.values(),
            [f"{name}.csv" for name in ("runs", *tables.split())],
        )


@dataclass(frozen=True, kw_only=True)
class Fitting:
    """How to fit.

    Parameters
    ----------
    out
        The folder for the report and the tables.
    fix
        A parameter to hold, as in attraction=0.1. Repeatable.
    restarts
        How many starting points to try.
    """

    out: Path
    fix: tuple[str, ...] = ()
    restarts: int | None = None
    seed: Seed = 0
    jobs: Jobs = None
    cluster: Cluster = None

    def run(self, model: str, data: Path, files: list[str], **options: Any) -> None:
        options |= {
            "fixed": _numbers(self.fix, "--fix"),
            "seed": self.seed,
            "jobs": self.jobs,
            "cluster": self.cluster,
        }
        options |= {} if self.restarts is None else {"restarts": self.restarts}
        inputs = [data, *(each for each in options.values() if isinstance(each, Path))]
        run_into(self.out, lambda: rowkin.learn(model, data, **options), inputs, files)


RunOptions = Annotated[Runs, Parameter(name="*")]
FitOptions = Annotated[Fitting, Parameter(name="*")]


def _numbers(texts: tuple[str, ...], option: str) -> dict[str, float]:
    given = pairs(texts, option)
    try:
        return {name: float(value) for name, value in given.items()}
    except ValueError:
        raise OptionError(f"{option} takes NAME=NUMBER, not {' '.join(texts)!r}.") from None


@simulate.command(name="opinions")
def simulate_opinions(
    *,
    runs: RunOptions,
    edges: Path | None = None,
    settings: Annotated[OpinionSettings | None, _SETTINGS] = None,
) -> None:
    """Bounded confidence with backfire.

    Parameters
    ----------
    edges
        A network along which actors meet. By default any two may.
    """
    runs.run(
        "opinions",
        settings,
        "interactions actions truth_opinions truth_signs truth_actions",
        edges=edges,
    )


@simulate.command(name="schelling")
def simulate_schelling(
    *, runs: RunOptions, settings: Annotated[SchellingSettings | None, _SETTINGS] = None
) -> None:
    """Schelling's segregation on a grid."""
    runs.run("schelling", settings, "grids truth_course")


@simulate.command(name="housing")
def simulate_housing(
    *, runs: RunOptions, settings: Annotated[HousingSettings | None, _SETTINGS] = None
) -> None:
    """A housing market of locations and income classes."""
    runs.run("housing", settings, "observed truth")


@learn.command(name="opinions")
def learn_opinions(
    interactions: Path,
    /,
    *,
    fitting: FitOptions,
    actions: Path | None = None,
    influenced: str | None = None,
    steps: int | None = None,
    anchor: tuple[str, ...] = (),
    method: Literal["trajectory", "em"] = "trajectory",
    truth: Path | None = None,
    scores: Path | None = None,
    reading: ReadingOptions = None,
) -> None:
    """Each actor's opinion over time, each interaction's sign, and the thresholds and rates.

    Parameters
    ----------
    interactions
        A log with the columns time, source, target and, if you like, count.
    actions
        A log with the columns time, actor, action and, if you like, count.
    influenced
        The column of the one who moves, if not target. Reply logs often run the other way.
    steps
        How many equal steps to cut the times into. By default each shared time is a step.
    anchor
        An action and its position from -1 to 1, as in left=-1. Repeatable.
    method
        Fit the whole trajectory at once, or by the published online EM.
    truth
        The true opinions, as simulate writes them, to compare with.
    scores
        Outside scores to test against distance: time, score, and source and target or actor and
        action.
    """
    options = {
        "actions": actions,
        "influenced": influenced,
        "steps": steps,
        "anchors": _numbers(anchor, "--anchor"),
        "method": method,
        "truth": truth,
        "scores": scores,
    }
    fitting.run(
        "opinions",
        interactions,
        ["opinions.csv", "signs.csv", "positions.csv"],
        **options,
        **keywords(reading),
    )


@learn.command(name="schelling")
def learn_schelling(
    grids: Path,
    /,
    *,
    fitting: FitOptions,
    around: Annotated[Neighbourhood | None, _SETTINGS] = None,
    reading: ReadingOptions = None,
) -> None:
    """The threshold of like neighbours under which agents move.

    Parameters
    ----------
    grids
        A table with the columns time, row, column and type, which is 0 for an empty cell.
    """
    fitting.run("schelling", grids, ["moves.csv"], **keywords(around, reading))


@learn.command(name="housing")
def learn_housing(
    observed: Path,
    /,
    *,
    fitting: FitOptions,
    trace: str | None = None,
    forecast: int = 5,
    price_is_income: bool = False,
    market: Annotated[Market | None, _SETTINGS] = None,
    reading: ReadingOptions = None,
) -> None:
    """Who lives in each location, and a forecast.

    Parameters
    ----------
    observed
        A table with the columns time, location, price and deals.
    trace
        Which market, if a column named trace tells several apart.
    forecast
        How many steps to forecast.
    price_is_income
        Take each first price as the residents' mean income, as it is in simulated markets.
    """
    fitting.run(
        "housing",
        observed,
        ["residents.csv", "forecast.csv"],
        trace=trace,
        forecast=forecast,
        price_is_income=price_is_income,
        **keywords(market, reading),
    )
