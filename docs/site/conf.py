"""Sphinx's settings for `make docs`. The source folder is the repository's root."""

import sys
from pathlib import Path

import rowkin

sys.path.insert(0, str(Path(__file__).parent))

project = "rowkin"
release = rowkin.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "generated"]
root_doc = "README"
include_patterns = ["*.md", "docs/**"]
source_suffix = {".md": "markdown"}

# Links to headings are then spelled as on a code host.
myst_heading_anchors = 3
# It would turn the two dashes of an option into one.
smartquotes = False
default_role = "code"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
autodoc_member_order = "bysource"
toc_object_entries_show_parents = "hide"

# Furo uses the reader's own fonts, so no page loads anything from another host.
html_theme = "furo"
html_title = f"rowkin {release}"
html_static_path = ["style.css"]
html_css_files = ["style.css"]
html_copy_source = False
html_show_copyright = False
