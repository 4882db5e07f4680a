"""Workbooks in LibreOffice and calculators in Chromium, against `predict`, on default fits."""

from pathlib import Path

import rowkin
from benchmarks.exports import desktop
from benchmarks.exports.rows import assert_agrees, largest_difference, real_and_awkward_rows
from benchmarks.exports.tables import CASES
from benchmarks.measuring import row, timed
from rowkin import export

_ROWS_OF_EACH_KIND = 60


def _report(measure, given, expected, more=""):
    assert_agrees(given, expected)
    row(measure, f"differs by {largest_difference(given, expected):.0e}{more}")


def _check(path: Path, page: desktop.Browser) -> None:
    model = rowkin.load(path)
    rows = real_and_awkward_rows(path, _ROWS_OF_EACH_KIND, _ROWS_OF_EACH_KIND)
    level = model.interval_level(model.chosen, None)
    expected = model.predict(rows, interval=level)
    calculator = export(model, "html")
    given = desktop.run_calculator(page, calculator, rows, expected)
    seconds, _ = timed(lambda: (page.open(calculator), page.reasons()))
    size = f"; {len(calculator.content) / 1e6:.2f} MB, reasons in {seconds:.1f} s"
    _report(f"{path.stem}: {model.chosen} in Chromium", given, expected, size)

    names = [name for name in ("glm", "tables") if name in model.models]
    exports = [export(model, "xlsx", use=name, interval=level) for name in names]
    books = [desktop.with_rows(desktop.workbook_of(each), rows) for each in exports]
    for name, book in zip(names, desktop.recalculated(books), strict=True):
        expected = model.predict(rows, use=name, interval=level)
        _report(f"{path.stem}: {name} in LibreOffice", desktop.answers(book, expected), expected)


def main(folder: Path) -> None:
    with desktop.browser() as page:
        for case in CASES:
            _check(case.fitted(folder), page)
