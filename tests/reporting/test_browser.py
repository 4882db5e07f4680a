import html
import json
import os
import re
import shutil
import subprocess

import pytest

import rowkin

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="Chromium is not on the PATH")

# The report allows no script, so a page around it does the measuring.
PROBE = """<iframe src="report.html" style="width:{width}px;height:800px" onload="
const page = this.contentDocument, charts = [...page.querySelectorAll('figure')];
document.body.textContent = JSON.stringify({{
  text: page.body.innerText,
  overflow: page.documentElement.scrollWidth - {width},
  charts: charts.map(each => each.querySelector('svg').getBoundingClientRect().width),
  captions: charts.map(each => each.querySelector('figcaption').innerText),
  foreign: page.querySelectorAll('script, img, link, b').length,
}})"></iframe>"""


def opened(folder, width):
    (folder / "probe.html").write_text(PROBE.format(width=width))
    flags = (
        "--headless --disable-gpu --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    )
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    arguments = [
        *flags.split(),
        *as_root,
        f"--user-data-dir={folder / 'profile'}",
        (folder / "probe.html").as_uri(),
    ]
    dumped = subprocess.run(
        [BROWSER, *arguments], capture_output=True, text=True, check=True, timeout=120
    )
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dumped.stdout, re.S)[1]))


def test_the_report_reads_on_a_phone_and_a_desk_and_text_stays_text(patients, tmp_path):
    name = "<b>$x^$</b><script>"
    patients = patients.rename(columns={"outcome": name, "ward": "<img src=x>"}).replace(
        "ill", "$\\ill$ <b>"
    )
    rowkin.report(rowkin.fit(patients, name, models="glm,boosted")).save(tmp_path / "report.html")
    for width in (375, 1200):
        page = opened(tmp_path, width)
        assert page["text"].startswith(f"A model of {name}")
        assert "<img src=x>" in page["text"]
        assert page["foreign"] == 0
        assert page["overflow"] <= 0
        assert len(page["charts"]) >= 5
        assert min(page["charts"]) > 300
        assert all(page["captions"])
