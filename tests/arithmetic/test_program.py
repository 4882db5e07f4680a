from pathlib import Path

import pandas as pd
import pytest

import rowkin
from benchmarks.exports.rows import assert_agrees, awkward_rows, cells_of
from rowkin.arithmetic.program import CannotExpress, describe

MODELS = sorted(Path(__file__).parent.parent.glob("formats/*/*.rowkin"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_description_of_a_model_of_any_format_is_what_predict_computes(path):
    model = rowkin.load(path)
    fitted = model.baseline.encoder
    has_text = any(column.kind == "text" for column in model.schema.columns)
    for name in model.models:
        try:
            program = describe(model, name)
        except CannotExpress:
            assert model.network or fitted.donors or has_text
            continue
        if model.network:
            continue
        rows = awkward_rows(model, 60)
        expected = model.predict(rows, use=name)
        assert_agrees(pd.DataFrame(program.run(cells_of(program, rows))), expected)
