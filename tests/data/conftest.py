import csv
import io

import pytest


@pytest.fixture
def pick():
    def one_of(random, *choices):
        return choices[random.integers(len(choices))]

    return one_of


@pytest.fixture
def written(pick):
    def write(rows, random, separator, path):
        """Rows of text, with a random title, blank lines, quoting, line ends and encoding."""
        text, width = io.StringIO(), len(rows[0])
        writer = csv.writer(
            text,
            delimiter=separator,
            lineterminator=pick(random, "\n", "\r\n", "\r"),
            quoting=pick(random, csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
        )
        writer.writerows(
            pick(random, [], [["A study of ours"], []], [["A study", *[""] * (width - 1)]])
        )
        for row in rows:
            writer.writerows([row, *pick(random, *[[]] * 9, [[]], [[""] * width])])
        path.write_bytes(
            text.getvalue().encode(pick(random, "utf-8", "utf-8-sig", "utf-16", "cp1252"))
        )
        return path

    return write
