import runpy
import sys

import pytest

from rowkin.models.trees import library


@pytest.mark.parametrize(
    ("platform", "remedy"),
    [("linux", "libgomp1"), ("darwin", "brew install libomp"), ("win32", r"Visual C\+\+")],
)
def test_a_missing_system_library_is_named_with_its_remedy(platform, remedy, tmp_path, monkeypatch):
    (tmp_path / "lightgbm.py").write_text("import ctypes\nctypes.CDLL('libabsent.so.1')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm")
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(OSError, match=f"LightGBM.*libabsent.*{remedy}"):
        runpy.run_path(library.__file__)
