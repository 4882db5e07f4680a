"""LibreOffice and Chromium, which open a workbook and a calculator as a user's would."""

import io
import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import openpyxl
import pandas as pd
from openpyxl.formula.translate import Translator

from benchmarks.exports.engines import as_texts
from rowkin.exporting.workbook.book import HEADER_ROW, MANY_ROWS_SHEET

OFFICE = shutil.which("soffice")
BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
_PATIENCE_SECONDS = 300
_FLAGS = (
    "--headless --disable-gpu --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
)


def workbook_of(export):
    """To edit. It forgets the values that were saved, so that all of them are worked out anew."""
    return openpyxl.load_workbook(io.BytesIO(export.content))


def recalculated(books):
    """The values of some workbooks, once LibreOffice has opened and saved them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = [folder / f"{number}.xlsx" for number in range(len(books))]
        for book, path in zip(books, paths, strict=True):
            book.save(path)
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        line = [OFFICE, profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "out"]
        subprocess.run([*line, *paths], check=True, capture_output=True, timeout=_PATIENCE_SECONDS)
        saved = [folder / "out" / path.name for path in paths]
        return [openpyxl.load_workbook(path, data_only=True) for path in saved]


def with_rows(book, rows):
    """Copy the row of formulas down, and paste the rows over its inputs."""
    sheet = book[MANY_ROWS_SHEET]
    first = HEADER_ROW + 2
    for heading, cell in zip(sheet[first - 1], sheet[first], strict=True):
        if cell.data_type == "f":
            formula = Translator(cell.value, cell.coordinate)
            values = [formula.translate_formula(row_delta=down) for down in range(len(rows))]
        else:
            values = [None if pd.isna(each) else each for each in rows[heading.value]]
        is_typed = cell.data_type != "f"
        for down, value in enumerate(values):
            pasted = sheet.cell(first + down, cell.column)
            pasted.value = value
            if is_typed and isinstance(value, str):
                pasted.data_type = "s"
    return book


def answers(book, expected):
    """The sheet of many rows, in the columns and the types of `expected`."""
    headings, *rows = book[MANY_ROWS_SHEET].iter_rows(min_row=HEADER_ROW + 1, values_only=True)
    table = pd.DataFrame(rows)
    return _like(
        expected, {name: table[headings.index(name)] for name in expected if name in headings}
    )


def _like(expected, columns):
    """Both programs give a class as text."""
    for name, cells in columns.items():
        if expected[name].dtype.kind != "f":
            classes = {str(each): each for each in expected[name]}
            columns[name] = [classes.get(each, each) for each in cells]
    return pd.DataFrame(columns)


class Browser:
    """One page of Chromium, driven through its DevTools protocol over a pipe."""

    def __init__(self, process, folder):
        self._process = process
        self._folder = folder
        self._unread = b""
        self._n_sent = 0
        self._session = {}
        self.events = []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.send(f"{domain}.enable")

    def _next_message(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium has stopped"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def send(self, method, **params):
        self._n_sent += 1
        message = {"id": self._n_sent, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._next_message()).get("id") != self._n_sent:
            self.events.append(reply)
        assert "result" in reply, reply
        return reply["result"]

    def run(self, script):
        reply = self.send(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def wait_for(self, script):
        end = time.monotonic() + _PATIENCE_SECONDS
        while not self.run(f"Boolean({script})"):
            assert not self.errors, self.errors
            assert time.monotonic() < end, script
            time.sleep(0.02)

    def open(self, export, width=1200):
        self.events.clear()
        path = self._folder / f"{self._n_sent}.html"
        path.write_bytes(export.content)
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500}
        self.send("Emulation.setDeviceMetricsOverride", **metrics)
        self.send("Page.navigate", url=path.as_uri())
        is_there = f"location.href == {json.dumps(path.as_uri())}"
        self.wait_for(f"{is_there} && document.getElementById('headline')?.textContent")

    def _params(self, method):
        return [each["params"] for each in self.events if each.get("method") == method]

    @property
    def errors(self):
        logged = [
            each for each in self._params("Log.entryAdded") if each["entry"]["level"] == "error"
        ]
        return [*logged, *self._params("Runtime.exceptionThrown")]

    @property
    def requests(self):
        return [each["request"]["url"] for each in self._params("Network.requestWillBeSent")]

    def fill(self, rows):
        """Put each row in the form in turn. Gives the exact figures that each showed."""
        texts = as_texts(rows).astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell))
        return self.run(f"({_FILL})({json.dumps(texts.to_dict('records'))})")

    def reasons(self):
        """Each line's name, exact figure and text, once they are final."""
        self.wait_for("document.getElementById('why').ariaBusy == 'false'")
        cells = "[...document.querySelectorAll('#reasons [data-name]')]"
        return self.run(f"{cells}.map(it => [it.dataset.name, +it.dataset.value, it.textContent])")


# Each control is made to take any text, so that the awkward ones reach the model too.
_FILL = """rows => rows.map(row => {
  for (const label of document.querySelectorAll("label")) {
    const [control, text] = [label.control, row[label.textContent]];
    if (control.options) control.add(new Option(text, text));
    else control.type = "text";
    control.value = text;
  }
  document.forms[0].dispatchEvent(new Event("input"));
  const figures = document.querySelectorAll("#answer [data-name], #outputs [data-name]");
  return [...figures].map(each => [each.dataset.name, each.dataset.value]);
})"""


@contextmanager
def browser():
    flags = _FLAGS.split()
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    # Chromium reads the protocol on descriptor 3, and answers on 4.
    piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", BROWSER]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        line = [*piped, *flags, f"--user-data-dir={folder}/profile"]
        # It ends when the pipe closes.
        with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield Browser(process, Path(folder))


def run_calculator(page, export, rows, expected):
    """What the page shows for each row, in the columns and the types of `expected`."""
    page.open(export)
    shown = page.fill(rows)
    columns = {
        name: ["|".join(value for key, value in figures if key == name) for figures in shown]
        for name in expected
        if name in dict(shown[0])
    }
    return _like(expected, columns)
