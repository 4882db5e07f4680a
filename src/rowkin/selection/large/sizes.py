"""Whether a table goes in parts, and how large a sample of it is held."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rowkin.data.files import Table, can_reread, read_table, read_unless_large
from rowkin.errors import DataError, OptionError
from rowkin.options.study import FitOptions
from rowkin.options.task import TaskSpec
from rowkin.problem.problem import Problem
from rowkin.runtime import limits
from rowkin.runtime.parallel import least_free_bytes
from rowkin.selection.large.keys import Together, kept_together, usual_group_rows
from rowkin.selection.large.reading import FullReading
from rowkin.selection.large.source import FirstLook, LargeSource
from rowkin.spelling import option
from rowkin.tasks import Classification, Count, Regression

# A study of more than these takes over 3 GB whole. They are fixed, so that a table that fits is
# treated alike on every machine.
_MOST_ROWS_WHOLE = 5_000_000
_MOST_CELLS_WHOLE = 100_000_000
# With fewer rows, the samples that parts need would be the table itself.
_FEWEST_ROWS_IN_PARTS = 300_000
# At the peak of a study in memory.
_BYTES_A_CELL = 30
_BYTES_A_ROW = 100
# A third of the sample tests, and the charts of more would take minutes and gigabytes.
MOST_ROWS_REPORTED = 2_000_000
_FEWEST_ROWS_REPORTED = 60_000
_MOST_CELLS_REPORTED = 30_000_000
# The test rows then have over thirty groups.
_FEWEST_GROUPS = 100
# Each of these takes the training rows together, or repeats the whole study.
_NEED_ALL_ROWS = ("impute", "oversample", "select", "project", "shuffles")


def _bytes_a_row(n_columns: int) -> int:
    return _BYTES_A_CELL * n_columns + _BYTES_A_ROW


def _affordable_rows(n_columns: int) -> int:
    """Whole, a table is held by every worker too."""
    return int(least_free_bytes() // _bytes_a_row(n_columns))


def _most_rows_whole(n_columns: int) -> int:
    most = min(_MOST_ROWS_WHOLE, _MOST_CELLS_WHOLE // n_columns)
    return max(min(most, _affordable_rows(n_columns)), _FEWEST_ROWS_IN_PARTS)


def whole_or_large(
    source: Any, reading: Mapping[str, Any], in_parts: bool | None
) -> Table | LargeSource:
    """The table itself, unless it is large or `in_parts` says otherwise."""
    if in_parts is False:
        return read_table(source, **reading)
    if not can_reread(source):
        source = read_table(source, **reading)
    if in_parts is None and (table := read_unless_large(source, _is_large, **reading)) is not None:
        return table
    return LargeSource(source, reading)


def _is_large(n_rows: int, n_columns: int) -> bool:
    return n_rows > _FEWEST_ROWS_IN_PARTS and n_rows > _most_rows_whole(n_columns)


def whole_instead(large: LargeSource, obstacle: str, in_parts: bool | None) -> Table:
    """The table itself if it fits in memory, since an `obstacle` keeps it from going in parts."""
    if in_parts:
        raise OptionError(f"{option('in_parts', True)} cannot be met: {obstacle}")
    table = read_unless_large(
        large.source, lambda rows, columns: rows > _affordable_rows(columns), **large.reading
    )
    if table is None:
        raise DataError(
            f"The table is too large for the free memory, and cannot be fitted in parts: {obstacle}"
        )
    return table


def obstacle_in_options(options: FitOptions, spec: TaskSpec, *, has_graph: bool) -> str | None:
    asked = [name for name in _NEED_ALL_ROWS if getattr(options, name)]
    asked += ["follow_up"] if spec.follow_up else []
    asked += ["edges"] if has_graph else []
    if not asked:
        return None
    return f"{option(asked[0])} needs all the rows at once. Leave it out, or take a sample of them."


class Screened(NamedTuple):
    """The `problem` of the sample that a first `look` took."""

    problem: Problem
    look: FirstLook

    @property
    def _sampled_share(self) -> float:
        return len(self.look.sample) / self.look.n_rows

    @property
    def _n_reported(self) -> int:
        n_columns = self.look.sample.cells.shape[1]
        in_half_the_memory = limits.free_bytes() // 2 // _bytes_a_row(n_columns)
        affordable = min(_MOST_CELLS_REPORTED // n_columns, in_half_the_memory)
        return min(max(affordable, _FEWEST_ROWS_REPORTED), MOST_ROWS_REPORTED)

    @property
    def _n_labelled(self) -> float:
        return len(self.problem.frame) / self._sampled_share

    @property
    def _most_group_rows(self) -> float:
        return min(self._n_reported, self._n_labelled) / _FEWEST_GROUPS

    def obstacle(self, *, may_keep_synthetic: bool = True) -> str | None:
        problem = self.problem
        kinds = {finding.kind for finding in problem.findings}
        if type(problem.task) not in (Classification, Count, Regression):
            return f"the {problem.task.name} task needs all the rows at once. Take a sample."
        if texts := [each.name for each in problem.schema.columns if each.kind == "text"]:
            return f"{texts[0]!r} is free text. Leave it out with {option('drop', texts[0])}."
        if "synthetic_rows" in kinds and problem.spec.synthetic != "keep":
            other_way = f", or say {option('synthetic', 'keep')}" if may_keep_synthetic else ""
            return f"it has synthetic rows. Delete them{other_way}."
        if problem.unnamed_entities is not None:
            return f"its rows seem to be of subjects. Name those with {option('group')}."
        return self._crowded_group()

    def _crowded_group(self) -> str | None:
        group = self.problem.roles.group
        size = usual_group_rows(self.problem.groups_of(group), self._sampled_share) if group else 0
        if size <= self._most_group_rows:
            return None
        return (
            f"a {group!r} has about {size:,.0f} rows, too many to hold {_FEWEST_GROUPS} of them in "
            f"memory. Give {option('group')} a finer column."
        )

    def auditing(self, seed: int) -> FullReading:
        """It takes another sample as large, in which a row has all its copies or its group."""
        texts = [each.name for each in self.problem.schema.columns if each.kind == "text"]
        together = Together("row") if self._crowded_group() else self._together
        return FullReading(
            screened=self.problem.without(texts),
            together=together,
            seed=seed,
            sampled_share=self._sampled_share,
            most_unlabelled=0,
        )

    @property
    def _together(self) -> Together:
        return kept_together(self.problem, self._sampled_share, self._most_group_rows)

    def fitting(self, seed: int) -> FullReading:
        return FullReading(
            screened=self.problem,
            together=self._together,
            seed=seed,
            sampled_share=min(self._n_reported / self._n_labelled, 1.0),
            most_unlabelled=self._n_reported // 2,
        )
