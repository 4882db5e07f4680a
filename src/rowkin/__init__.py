"""Explainable models of tables, with an honest account of how far to trust them."""

import os
import tempfile

import lazy_loader

__version__ = "0.1.0"
# The stub beside this file lists the public names. Each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# numba refuses to compile unless it can keep its cache beside the code or in the user's home.
if not any(os.access(each, os.W_OK) for each in (__path__[0], os.path.expanduser("~"))):  # noqa: PTH111
    os.environ.setdefault("NUMBA_CACHE_DIR", tempfile.mkdtemp(prefix="rowkin-"))
