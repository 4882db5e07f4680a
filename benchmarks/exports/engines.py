"""The real engines. Each takes an export and typed rows, and gives a frame of its answers."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

TABLE = "new_rows"


def as_texts(rows):
    """With dates and times spelled out, for an engine that has no types for them."""
    spelled = {}
    for name, cells in rows.items():
        if cells.dtype.kind == "M":
            spelled[name] = cells.dt.strftime("%Y-%m-%d %H:%M:%S")
        elif cells.dtype.kind == "m":
            spelled[name] = (pd.Timestamp(0) + cells).dt.strftime("%H:%M:%S")
    return rows.assign(**spelled)


def run_duckdb(export, rows):
    import duckdb

    with duckdb.connect(config={"threads": 4}) as database:
        database.register("given", rows)
        database.execute(f"CREATE TABLE {TABLE} AS SELECT * FROM given")
        return database.execute(export.text).df()


def run_sqlite(export, rows):
    with closing(sqlite3.connect(":memory:")) as database:
        as_texts(rows).to_sql(TABLE, database, index=False)
        return pd.read_sql(export.text, database)


def run_onnx(export, rows):
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(export.content, settings)
    rows = as_texts(rows)
    feed = {
        each.name: rows[each.name].to_numpy(float, na_value=np.nan)
        if each.type == "tensor(double)"
        else rows[each.name].astype("str").to_numpy(object, na_value="")
        for each in session.get_inputs()
    }
    names = [each.name for each in session.get_outputs()]
    return pd.DataFrame(dict(zip(names, session.run(None, feed), strict=True)))


def postgres_programs():
    """The folder of the server's programs, which Debian keeps off the path."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(each).resolve().parent for each in found if each), None)


@contextmanager
def postgres_server():
    """A server of its own on this machine, in the C locale, which knows no letter beyond ASCII."""
    from pg8000.native import Connection

    programs = postgres_programs()
    # The server refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            line = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(line, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        run("initdb", "--auth=trust", "--username=tester", "--locale=C", "-E", "UTF8", "--no-sync")
        settings = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        run("pg_ctl", "start", "--wait", "-l", f"{folder}/log", "-o", settings)
        try:
            with Connection("tester", host="127.0.0.1", port=port, database="postgres") as client:
                yield client
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def run_postgres(client, export, rows):
    types = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp", "m": "time"}
    columns = [
        f'"{name.replace('"', '""')}" {types.get(cells.dtype.kind, "text")}'
        for name, cells in rows.items()
    ]
    # In the transaction that makes a table, no short row is put into a gap among earlier ones.
    client.run("ROLLBACK; BEGIN")
    client.run(f"DROP TABLE IF EXISTS {TABLE}; CREATE TABLE {TABLE} ({', '.join(columns)})")
    lines = as_texts(rows).to_csv(index=False, header=False, na_rep=r"\N")
    client.run(rf"COPY {TABLE} FROM STDIN (FORMAT csv, NULL '\N')", stream=[lines])
    client.run(f"SET jit = {'off' if 'SET jit' in ' '.join(export.notes) else 'on'}")
    answers = client.run(export.text)
    return pd.DataFrame(answers, columns=[each["name"] for each in client.columns])
