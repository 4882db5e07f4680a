import os
import time

import numpy as np

import rowkin
from rowkin import InputError

# Set it to fuzz for longer.
SECONDS = float(os.environ.get("ROWKIN_FUZZ_SECONDS", 0))


def rounds(least):
    end, number = time.monotonic() + SECONDS, 0
    while number < least or time.monotonic() < end:
        yield np.random.default_rng(number)
        number += 1


def test_a_fuzzed_lg_file_is_refused_or_mined(tmp_path):
    pieces = [
        b"v",
        b"e",
        b"t",
        b" ",
        b"\n",
        b"\r",
        b"0",
        b"7",
        b"-1",
        b"#",
        b"\x00",
        b"\xff",
        b"\t",
        b"9" * 30,
        "é".encode(),
        b"\ne 0 1 2\n",
    ]
    outcomes = set()
    for random in rounds(150):
        content = b"t # 1\nv 0 a\nv 1 b\nv 2 a\ne 0 1 1\ne 1 2 1\n"
        for _ in range(random.integers(1, 4)):
            at = random.integers(len(content) + 1)
            content = (
                content[:at]
                + pieces[random.integers(len(pieces))]
                + content[at + random.integers(0, 12) ** 2 // 6 :]
            )
        (tmp_path / "a.lg").write_bytes(content)
        try:
            outcomes.add(
                bool(
                    rowkin.mine(
                        tmp_path / "a.lg",
                        min_support=1,
                        max_size=3,
                        edge_label=bool(random.integers(2)),
                    ).patterns
                )
            )
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
