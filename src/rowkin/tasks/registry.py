"""The tasks that `task=`, `family=` and a model file may name."""

from typing import TYPE_CHECKING

from rowkin.errors import listing, require
from rowkin.families import Family, Tweedie
from rowkin.options.task import TWEEDIE_POWER
from rowkin.spelling import option
from rowkin.tasks.base import Task
from rowkin.tasks.reports import Metric

TASKS: dict[str, type[Task]] = {}
METRICS: dict[str, Metric] = {}

if TYPE_CHECKING:
    StoredTask = Task
else:

    class _AnyTask(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, Task)

    class StoredTask(metaclass=_AnyTask):
        """The type of a record's field that holds any registered task.

        msgspec fixes a union when the record is defined. It leaves a type that it does not know to
        the model file's reader, which can look among the tasks registered by then.
        """


def register[TaskType: type[Task]](task: TaskType) -> TaskType:
    """Make a task known by its `name`."""
    TASKS[task.name] = task
    METRICS.update(task.metrics)
    return task


def task_named(name: str) -> type[Task]:
    require(name in TASKS, f"{option('task')} must be one of {listing(TASKS)}, not {name!r}.")
    return TASKS[name]


def task_of_family(name: str, *, tweedie_power: float = TWEEDIE_POWER) -> Task:
    """The first task that allows a family of this name, for a target that comes from no table."""
    owners: dict[str, tuple[type[Task], type[Family]]] = {}
    for task in TASKS.values():
        for family in task.families:
            owners.setdefault(family.name, (task, family))
    require(name in owners, f"{option('family')} must be one of {listing(owners)}, not {name!r}.")
    task, family = owners[name]
    return task(Tweedie(tweedie_power) if family is Tweedie else family())
