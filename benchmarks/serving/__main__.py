"""Prediction intervals, `predict_row`, the workbook and the calculator, on public tables.

    python -m benchmarks.serving [intervals|one_row|desktop] [FOLDER]

A FOLDER keeps the fitted models for the next run.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

PARTS = ("intervals", "one_row", "desktop")
asked = [each for each in sys.argv[1:] if each in PARTS]
folders = [each for each in sys.argv[1:] if each not in PARTS]
with tempfile.TemporaryDirectory() as scratch:
    for part in asked or PARTS:
        import_module(f"benchmarks.serving.{part}").main(Path(folders[0] if folders else scratch))
