"""The Jinja environment, which the report and the pages that draw their own pictures share."""

from jinja2 import Environment, PackageLoader

from rowkin.reporting import layout

# Escaping is always on, because the templates are filled with the user's cells.
templates = Environment(
    loader=PackageLoader("rowkin.reporting"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
templates.globals["layout"] = layout
