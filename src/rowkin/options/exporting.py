"""The options of `export`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from rowkin.errors import require, suggestion
from rowkin.options.using import Outputs, RowKeywords
from rowkin.spelling import option

Target = Literal["sql", "onnx", "xlsx", "html"]

DIALECTS = ("duckdb", "postgres", "sqlite", "spark", "snowflake", "bigquery")
_DEFAULT_TABLE = "new_rows"


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Outputs):
    """Which model to export, what it is to predict, and how SQL is to be written.

    Parameters
    ----------
    use
        The model to export, if not the chosen one.
    dialect
        For SQL: duckdb (the default), postgres, sqlite, spark, snowflake or bigquery.
    table
        For SQL: the table to select from, as in "sales.policies". By default "new_rows".
    keep
        For SQL: a column to pass on beside the id. Repeatable.
    interval
        Add `low` and `high`, or a `set` of classes, to cover this share of outcomes. A calculator
        has them anyway, at 0.9.
    """

    use: str | None = None
    dialect: str | None = None
    table: str | None = None
    keep: tuple[str, ...] = ()

    @property
    def sql_dialect(self) -> str:
        name = (self.dialect or DIALECTS[0]).strip().lower()
        return "postgres" if name == "postgresql" else name

    @property
    def sql_table(self) -> str:
        return _DEFAULT_TABLE if self.table is None else self.table

    def check_for(self, target: str) -> None:
        for name in ("dialect", "table", "keep"):
            is_idle = getattr(self, name) and target != "sql"
            require(not is_idle, f"{option(name)} is only for {option('to', 'sql')}.")
        hint = suggestion(self.sql_dialect, DIALECTS)
        require(self.sql_dialect in DIALECTS, f"There is no dialect {self.dialect!r}. {hint}")


class ExportKeywords(RowKeywords, total=False):
    """`ExportOptions`, as the keywords of a function."""

    dialect: str | None
    table: str | None
    keep: str | Sequence[str]


def target_of(to: str | None, out: str | os.PathLike[str] | None) -> str:
    """The kind of file that was asked for, by name or by the suffix of its path."""
    targets = get_args(Target)
    suffix = Path(out or "").suffix.lower().removeprefix(".")
    if to is None:
        require(
            suffix in targets, f"Say what to export to, with {option('to')}: {', '.join(targets)}."
        )
        return suffix
    target = to.strip().lower()
    require(target in targets, f"There is no export to {to!r}. {suggestion(target, targets)}")
    require(
        suffix == target or suffix not in (*targets, "rowkin"),
        f"{out} is no name for an export to {target}. Let it end in .{target}.",
    )
    return target
