"""Predictions as a frame, or straight into a file for a table too large for memory."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rowkin.data.output import Spool, check_destination, check_table_suffix
from rowkin.findings import Finding, merged
from rowkin.options.reading import Reading, share_header
from rowkin.persistence.saved import as_saved
from rowkin.prepare.priors import Priors
from rowkin.runtime.parallel import clustered
from rowkin.runtime.progress import announce


def predict(
    model: Any,
    table: Any,
    *,
    use: str | None = None,
    rate: bool = False,
    counts: int | None = None,
    priors: Priors | None = None,
    edges: Any = None,
    jobs: int | None = None,
    cluster: Any = None,
    **reading: Any,
) -> pd.DataFrame:
    """Predict each row of a table, in order.

    Parameters
    ----------
    model
        A model file, a loaded model or a study.
    table
        A path or a data frame.
    use
        The model to use, if not the chosen one.
    rate
        Add a `rate` column, for one unit of exposure. Rows then need no exposure.
    counts
        Add the chance of 0, 1, ... events, up to this many or more.
    priors
        The shares of the classes where the model is used, as in ``{"ill": 0.02}``.
    edges
        For a model of a network: the whole graph as it is now, if it has grown or is new.
    jobs
        How many cores to use; all by default.
    cluster
        The address of a Dask scheduler, or a `Client`, to spread the work over.
    **reading
        The options of `read_table`.

    Returns
    -------
    pandas.DataFrame
        The id column if there is one, `prediction`, and for classes each `p_<class>`.
        ``attrs["findings"]`` counts the cells that training gave no guidance on.
    """
    return as_saved(model).predict(
        table,
        use=use,
        rate=rate,
        counts=counts,
        priors=priors,
        edges=edges,
        jobs=jobs,
        cluster=cluster,
        **reading,
    )


@dataclass(frozen=True)
class Written:
    """How many rows `model` predicted, and the cells that training gave no guidance on."""

    model: str
    rows: int
    findings: tuple[Finding, ...]


@clustered
def predict_into(model: Any, table: Any, out: str | os.PathLike[str], **options: Any) -> Written:
    """Predict a file, or a folder of Parquet files, in memory that ignores its length.

    `out` ends in .csv or .parquet, and is replaced only once it is complete. The options are those
    of `predict`.
    """
    check_table_suffix(out := Path(out))
    check_destination(
        [out], [Path(each) for each in (model, table) if isinstance(each, str | os.PathLike)]
    )
    saved, spool, rows = as_saved(model), Spool(out), 0
    reading = {name: options.pop(name) for name in Reading.__dataclass_fields__ if name in options}
    reading, options["header"] = share_header(reading, options.get("edges"))
    name, findings = saved.pick(options.get("use")), list[Finding]()
    announce("Predicting rows")
    for part in saved.parts(table, **reading):
        spool.add(found := saved.predict(part, **options))
        findings = merged([*findings, *found.attrs["findings"]])
        announce("Predicting rows", rows := rows + len(found))
    spool.save(out)
    return Written(name, rows, tuple(findings))
