"""What a model file keeps of the judgement that was applied to its rating tables."""

from typing import Literal

from msgspec import field

from rowkin.predictors.tables import Tables
from rowkin.records import Record

REVISED_INTERVALS = (
    "The tables were revised by judgement. Where that changed a table or its neighbours, the "
    "intervals of the fit no longer hold, and are left empty."
)

EditKind = Literal["set", "merged", "split", "moved", "released", "rebased", "locked"]


class Edit(Record, frozen=True, kw_only=True):
    """One cell that a revision changed. Values are as filed: factors, or amounts to add.

    Attributes
    ----------
    cell
        Its label in the revised table. Empty for the base rate.
    made_from
        The labels of the cells that it was merged, split or moved from.
    before
        Its earlier value, or the mean of those of the cells that it was made from.
    low, high
        The 95% interval of that value, if it had one.
    is_locked
        Whether `after` was imposed, and not refitted.
    price_change
        How the predictions of its rows changed, all edits and the refit included.
    cost
        Its share of the revision's `cost`.
    """

    table: str
    cell: str
    made_from: str = ""
    kind: EditKind
    before: float
    after: float
    low: float | None = None
    high: float | None = None
    is_locked: bool = False
    price_change: float | None = None
    cost: float = 0.0
    reason: str = ""


class LogEntry(Record, frozen=True, kw_only=True):
    """One revision.

    Attributes
    ----------
    source
        The name of the edited file. Empty if the edits came from Python.
    cost, gain
        The deviance that it added over `n_rows` rows, and that which the tables saved before it,
        against a flat rate.
    is_observed
        Whether those are of the rows' outcomes, or only what the fitted model expects.
    total_change
        That of the sum of the predictions, as a share. None where they take both signs.
    is_refitted
        Whether the free cells were.
    """

    source: str
    note: str
    edits: tuple[Edit, ...]
    n_rows: int
    cost: float
    gain: float
    is_observed: bool
    total_change: float | None
    is_refitted: bool = True


class TableLocks(Record, frozen=True, kw_only=True):
    """What later revisions must respect in one table. Cells count along its flattened values."""

    base_cell: int
    locked_cells: tuple[int, ...] = ()
    is_edited: bool = False


class Revisions(Record, frozen=True, kw_only=True):
    """The log, and the state that the next revision starts from. Both mappings go by peril.

    Attributes
    ----------
    locks
        One for each table, in order.
    fitted
        What the data said before any judgement, which every refit keeps close to: the tables as
        first fitted, and what was learned within the cells that a revision split.
    """

    log: tuple[LogEntry, ...] = ()
    locks: dict[str, tuple[TableLocks, ...]] = field(default_factory=dict)
    fitted: dict[str, Tables] = field(default_factory=dict)
