"""LightGBM, whose wheels need a library that the system may lack."""

import sys

__all__ = ["lightgbm"]

_REMEDIES = {
    "darwin": "Install OpenMP, with: brew install libomp",
    "win32": "Install the Microsoft Visual C++ Redistributable, from microsoft.com",
}
_LINUX_REMEDY = "Install OpenMP, with: apt install libgomp1, or dnf install libgomp"

try:
    import lightgbm
except OSError as error:
    # The loader of macOS goes on to list every folder that it searched.
    reason = str(error).partition("\n  Referenced from")[0]
    remedy = _REMEDIES.get(sys.platform, _LINUX_REMEDY)
    raise OSError(f"LightGBM, which grows the trees, cannot load ({reason}). {remedy}") from error
