"""The part that each column plays."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from rowkin.data.files import Table
from rowkin.errors import listing, require
from rowkin.options.task import TaskSpec
from rowkin.spelling import option

# The options that each name one column, with why that column is no input.
SINGLE_ROLES = {
    "target": "the target",
    "exposure": "the exposure",
    "weight": "the weight",
    "follow_up": "the follow-up time",
    "entry": "the time of entry",
    "id": "the id",
    "group": "the group",
    "time": "the time",
    "current": "the current price",
}
DROPPED_ON_REQUEST = "dropped on request"
_LISTS_OF_COLUMNS = ("drop", "keep", "category", "sensitive")


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The roles that evidence may settle where the user did not.

    Attributes
    ----------
    id
        The column that names each row.
    group
        The column whose rows stay on one side of every split.
    left_out
        For each column that is not an input, the reason.
    """

    id: str | None = None
    group: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)

    def leaving_out(self, names: Iterable[str], reason: str) -> Roles:
        """A column that is out already keeps its first reason."""
        further = {name: reason for name in names if name not in self.left_out}
        return replace(self, left_out=self.left_out | further)


def stated_roles(spec: TaskSpec, row_labels: Iterable[str]) -> Roles:
    """The roles that the options give, and the source by marking columns as labels of rows."""
    roles = Roles(id=spec.id, group=spec.group)
    for role, reason in SINGLE_ROLES.items():
        name = getattr(spec, role)
        # The time stays an input, as trend and calendar, unless it is dropped.
        if name and name not in spec.keep and role != "time":
            roles = roles.leaving_out([name], reason)
    sensitive = [name for name in spec.sensitive if name not in spec.keep]
    roles = roles.leaving_out(sensitive, "sensitive").leaving_out(spec.drop, DROPPED_ON_REQUEST)
    labels = [name for name in row_labels if name not in spec.keep]
    return roles.leaving_out(labels, "a label of the rows")


def resolved(table: Table, spec: TaskSpec) -> TaskSpec:
    """Spell every column as the table does, and refuse roles that are at odds."""
    single = {
        role: table.column(name, option(role))
        for role in SINGLE_ROLES
        if (name := getattr(spec, role)) is not None
    }
    several = {
        role: tuple(table.column(name, option(role)) for name in getattr(spec, role))
        for role in _LISTS_OF_COLUMNS
    }
    spec = replace(spec, **single, **several)  # type: ignore[arg-type]
    for role, name in single.items():
        is_also_target = role != "target" and name == spec.target
        require(not is_also_target, f"{name!r} cannot be both target and {option(role)}.")
    require(spec.target not in spec.sensitive, f"The target cannot be {option('sensitive')}.")
    require(spec.target not in spec.keep, "The target cannot be kept as an input.")
    require(
        spec.follow_up not in spec.keep,
        "The follow-up time is known only with the outcome, so it cannot be kept as an input.",
    )
    others = [role for role, name in single.items() if name == spec.follow_up]
    require(
        len(others) < 2,
        f"{spec.follow_up!r} cannot be both {' and '.join(map(option, others))}.",
    )
    require(
        not spec.weight or spec.weight != spec.exposure,
        "The weight and the exposure must be different columns: an exposure already weights its "
        "row.",
    )
    both = set(spec.drop) & set(spec.keep)
    require(not both, f"{listing(sorted(both))} cannot be both dropped and kept.")
    return spec
