"""The report of `simulate`."""

import numpy as np
import pandas as pd

from rowkin.dynamics.results import Simulation
from rowkin.findings import counted
from rowkin.reporting.charts.dynamics import table_charts
from rowkin.reporting.charts.scores import score_line
from rowkin.reporting.page import Chart, Page, Section
from rowkin.reporting.wording import text_table
from rowkin.stats.intervals import Estimate, estimate, ratio


def page(simulation: Simulation) -> Page:
    runs, sweep = simulation.runs, simulation.sweep
    names = [name for name in runs if name not in ("replicate", sweep)]
    is_single = runs["replicate"].max() == 1
    means = {
        value: {
            name: Estimate(*[own[name].mean()] * 3)
            if is_single
            else estimate([ratio(own[name].to_numpy(), np.ones(len(own)))], [np.arange(len(own))])
            for name in names
        }
        for value, own in (runs.groupby(sweep, sort=False) if sweep else [("as given", runs)])
    }
    grid = text_table(
        "At the last step",
        pd.DataFrame(means).T.rename_axis(sweep or "settings").reset_index(),
        "" if is_single else "Means over the replicates, with 95% intervals.",
    )
    charts = [
        Chart(
            f"{name} by {sweep}",
            score_line(means, name, sweep, name),
            "The mean at the last step, with its 95% interval if there are replicates.",
        )
        for name in names
        if sweep
    ]
    settings = ", ".join(
        f"{name} {value}" for name, value in simulation.settings.items() if value is not None
    )
    sections = [
        Section("The first run", table_charts(simulation.tables)),
        Section("All runs", [grid, *charts]),
        Section("What was done", [f"The first run had {settings}."]),
    ]
    return Page(
        f"A simulation of {simulation.model}",
        [
            f"{counted(len(runs), 'run')}. The files hold the first one's trace and truth, and "
            "every run's statistics."
        ],
        (),
        sections,
        grid,
        simulation.seed,
    )
