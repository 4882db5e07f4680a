"""Run one contestant on some tables, and keep its predictions and its CPU time.

python -m benchmarks.accuracy.run FOLDER CONTESTANT TABLE...
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import peers
from benchmarks.accuracy.tables import BY_NAME

PEERS = {
    "autogluon": peers.autogluon,
    "autogluon-300": partial(peers.autogluon, seconds=300),
    "catboost": peers.catboost,
    "ebm": peers.ebm,
}


def result_file(folder: Path, contestant: str, name: str) -> Path:
    return folder / f"{contestant}.{name}.npz"


def main(folder: str, contestant: str, *names: str) -> None:
    if contestant in PEERS:
        run = PEERS[contestant]
    else:
        from benchmarks.accuracy.ours import OURS

        run = OURS[contestant]
    for name in names:
        table = BY_NAME[name]
        learned, hidden = table.parts()
        began = time.process_time()
        with threadpool_limits(1):
            found = run(table, learned, hidden.drop(columns=table.target))
        seconds = time.process_time() - began
        np.savez(result_file(Path(folder), contestant, name), seconds=seconds, **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
