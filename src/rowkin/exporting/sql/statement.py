"""The whole statement: its heading, the columns that are passed on, and its dialect."""

from textwrap import wrap

from rowkin import __version__
from rowkin.arithmetic.program import CannotExpress, Program
from rowkin.errors import listing, require
from rowkin.exporting.extras import imported
from rowkin.exporting.inputs import notes_on_inputs
from rowkin.exporting.rendered import Rendered
from rowkin.exporting.sql.dialects import DIALECTS, Dialect, quoted
from rowkin.exporting.sql.expressions import Expressions, cell_of
from rowkin.exporting.sql.query import Query, Sql
from rowkin.options.exporting import ExportOptions
from rowkin.persistence.saved import SavedModel
from rowkin.spelling import option

_HEADING_WIDTH = 97
# PostgreSQL compiles a query that it finds costly, which takes far longer than running a long one.
_LONGEST_TO_COMPILE = 20_000
_LONGEST_POSTGRES_NAME = 63
# Laying out a longer query would only bring it nearer an engine's limit.
_LONGEST_TO_READ = 100_000


def render(saved: SavedModel, program: Program, options: ExportOptions) -> Rendered:
    dialect = DIALECTS[options.sql_dialect]
    query = Query(dialect)
    names = [output.name for output in program.outputs]
    columns = {}
    for name in dict.fromkeys([*saved.key_names, *options.keep]):
        heading = f"{name} (id)" if name in names else name
        columns[heading] = query.store(Sql(cell_of(name)), name, "kept")
    expressions = Expressions(program, query)
    columns |= {output.name: expressions.of_output(output) for output in program.outputs}
    body = _in_dialect(query.text(columns, _table_name(options.sql_table)), dialect)
    notes = [*notes_on_inputs(program), *_notes_on_engine(dialect, body, list(columns))]
    title = f"The model {program.name!r} of {program.target!r}, for {dialect.title}."
    sentences = [f"{title} Written by rowkin {__version__}.", *notes]
    return Rendered(f"{_comment(sentences)}{body}\n".encode(), tuple(notes))


def _table_name(table: str) -> str:
    parts = table.split(".")
    require(all(parts), f"{option('table')} takes a name such as policies or sales.policies.")
    return ".".join(map(quoted, parts))


def _comment(sentences: list[str]) -> str:
    """A user's name comes here only by its `repr`, so it cannot end the line or the comment."""
    lines = [line for each in sentences for line in wrap(each, _HEADING_WIDTH)]
    # In Spark, a closing backslash would carry the comment on to the next line.
    return "".join(f"-- {line}{' ' * line.endswith('\\')}\n" for line in lines)


def _in_dialect(body: str, dialect: Dialect) -> str:
    _check_length(body, dialect)
    if not dialect.transpiled_to:
        return body
    sqlglot = imported("sqlglot")
    statement = sqlglot.parse_one(body, read="duckdb")
    # No answer depends on what these make of NULL, and to mimic DuckDB would repeat their operands.
    for extreme in statement.find_all(sqlglot.exp.Least, sqlglot.exp.Greatest):
        extreme.set("ignore_nulls", False)
    translated = statement.sql(
        dialect.transpiled_to,
        pretty=len(body) < _LONGEST_TO_READ,
        unsupported_level=sqlglot.ErrorLevel.RAISE,
    )
    _check_length(translated, dialect)
    return translated


def _check_length(body: str, dialect: Dialect) -> None:
    if (n_bytes := len(body.encode())) > dialect.most_bytes:
        raise CannotExpress(
            f"its query takes {n_bytes / 1e6:.1f} MB, and {dialect.title} allows "
            f"{dialect.most_bytes / 1e6:g}",
            "DuckDB and ONNX have no such limit.",
        )


def _notes_on_engine(dialect: Dialect, body: str, headings: list[str]) -> list[str]:
    if dialect.transpiled_to:
        return [
            f"This query was translated for {dialect.title} by sqlglot. Check it against predict "
            "on some rows."
        ]
    if dialect is not DIALECTS["postgres"]:
        return []
    notes = []
    if len(body) > _LONGEST_TO_COMPILE:
        notes.append("Run SET jit = off first, or PostgreSQL may take minutes to compile it.")
    if long := [each for each in headings if len(each.encode()) > _LONGEST_POSTGRES_NAME]:
        notes.append(f"PostgreSQL cuts the names {listing(long)} to 63 bytes.")
    return notes
