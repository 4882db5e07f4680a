import io
import json
import os
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_series_equal

import rowkin
from rowkin import InputError, ModelFileError
from rowkin.persistence import archive
from rowkin.persistence.migrations import FORMAT

MODELS = sorted(Path(__file__).parent.parent.glob("formats/*/*.rowkin"))
# Set it to fuzz for longer.
SECONDS = float(os.environ.get("ROWKIN_FUZZ_SECONDS", 0))


def rounds(least):
    end, number = time.monotonic() + SECONDS, 0
    while number < least or time.monotonic() < end:
        yield np.random.default_rng(number)
        number += 1


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_model_of_any_format_predicts_as_it_did(path):
    rows = pd.read_csv(path.with_suffix(".csv"))
    model = rowkin.load(path)
    for name, expected in rows.filter(like="expected ").items():
        # A network's columns are in single precision, whose last digits vary with the processor.
        tolerance = 1e-3 if model.network else 1e-9
        assert_allclose(model.predict(rows, use=name.split()[1]).iloc[:, -1], expected, tolerance)
    for name, expected in rows.filter(regex="^class ").items():
        predicted = model.predict(rows, use=name.split()[1])["prediction"]
        if predicted.dtype == float:
            assert_allclose(predicted, expected, 1e-9)
        else:
            assert predicted.astype("str").tolist() == expected.astype("str").tolist()
    for name, expected in rows.filter(regex="^interval ").items():
        predicted = model.predict(rows, use=name.split()[1], interval=0.8).iloc[:, -1]
        assert_series_equal(predicted, expected, check_names=False, rtol=1e-9)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_model_of_any_format_keeps_its_fingerprints(path):
    assert rowkin.load(path).fingerprints.are_whole


def test_the_present_format_has_its_fixtures():
    assert str(FORMAT) in {path.parent.name for path in MODELS}


def spoiled_document(node, random):
    if isinstance(node, dict | list) and node and random.random() < 0.9:
        key = (
            list(node)[random.integers(len(node))]
            if isinstance(node, dict)
            else int(random.integers(len(node)))
        )
        if random.random() < 0.1:
            del node[key]
        else:
            node[key] = spoiled_document(node[key], random)
        return node
    return [0, -1, 1, 7, 10**6, 0.5, None, "", "arrays/1.npy", [], True][random.integers(11)]


def spoiled_array(content, random):
    array, buffer = np.load(io.BytesIO(content)), io.BytesIO()
    changes = (
        array[1:],
        array.T,
        array.ravel(),
        array[None],
        array.astype(np.int8),
        array.astype(float),
        3 * array + 1,
        array[::-1],
    )
    np.save(buffer, changes[random.integers(len(changes))])
    return buffer.getvalue()


@pytest.mark.filterwarnings("ignore")
def test_a_fuzzed_model_file_is_refused_or_predicts(tmp_path):
    refused, target = 0, tmp_path / "model"
    for random in rounds(150):
        path = MODELS[random.integers(len(MODELS))]
        with zipfile.ZipFile(path) as source, zipfile.ZipFile(target, "w") as copy:
            chosen = (
                "model.json" if random.random() < 0.6 else random.choice(source.namelist()[:-1])
            )
            for name in source.namelist():
                content = source.read(name)
                if name == chosen == "model.json":
                    document = json.loads(content)
                    content = json.dumps(
                        document | {"model": spoiled_document(document["model"], random)}
                    )
                elif name == chosen:
                    content = spoiled_array(content, random)
                copy.writestr(name, content)
        if random.random() < 0.1:
            raw = np.frombuffer(path.read_bytes(), np.uint8).copy()
            raw[random.integers(len(raw), size=3)] ^= 255
            target.write_bytes(raw[: len(raw) - random.integers(2) * 30].tobytes())
        try:
            model = rowkin.load(target)
            for use in model.models:
                assert len(model.predict(path.with_suffix(".csv"), use=use)) == 6
        except InputError:
            refused += 1
    assert refused > 50


def test_an_oversized_model_file_is_refused_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 1_000)
    with pytest.raises(ModelFileError, match="limit"):
        rowkin.load(MODELS[0])
