"""The report of `simulate`."""

import numpy as np
import pandas as pd

from rowkin.dynamics.results import Simulation
from rowkin.findings import counted
from rowkin.reporting.charts.dynamics import table_charts
from rowkin.reporting.charts.scores import score_line
from rowkin.reporting.grids import text_table
from rowkin.reporting.page import Chart, Page, Section
from rowkin.stats.intervals import Estimate, estimate, ratio


def page(simulation: Simulation) -> Page:
    runs = simulation.runs
    sweep = simulation.sweep
    statistics = [name for name in runs if name not in ("replicate", sweep)]
    groups = runs.groupby(sweep, sort=False) if sweep else [("as given", runs)]
    has_replicates = runs["replicate"].max() > 1
    means = {
        value: {name: _mean(group[name], has_replicates) for name in statistics}
        for value, group in groups
    }
    table = text_table(
        "At the last step",
        pd.DataFrame(means).T.rename_axis(sweep or "settings").reset_index(),
        "Means over the replicates, with 95% intervals." if has_replicates else "",
    )
    charts = []
    if sweep:
        caption = "The mean at the last step, with its 95% interval if there are replicates."
        for name in statistics:
            charts.append(
                Chart(f"{name} by {sweep}", score_line(means, name, sweep, name), caption)
            )

    return Page(
        title=f"A simulation of {simulation.model}",
        verdict=[
            f"{counted(len(runs), 'run')}. The files hold the first one's trace and truth, and "
            "every run's statistics."
        ],
        findings=(),
        sections=[
            Section("The first run", table_charts(simulation.tables)),
            Section("All runs", [table, *charts]),
            Section("What was done", [_settings_sentence(simulation)], folded=True),
        ],
        headline=table,
        seed=simulation.seed,
    )


def _mean(values: pd.Series, has_replicates: bool) -> Estimate:
    if not has_replicates:
        mean = values.mean()
        return Estimate(mean, low=mean, high=mean)
    n_runs = len(values)
    return estimate([ratio(values.to_numpy(), np.ones(n_runs))], [np.arange(n_runs)])


def _settings_sentence(simulation: Simulation) -> str:
    given = [f"{name} {value}" for name, value in simulation.settings.items() if value is not None]
    return f"The first run had {', '.join(given)}."
