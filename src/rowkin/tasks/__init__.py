"""What is predicted. Each task is one object, and the rest of the package asks it what to do."""

from rowkin.tasks.base import PredictionRequest, Task
from rowkin.tasks.classification import Classification
from rowkin.tasks.count import Count
from rowkin.tasks.inference import infer_task
from rowkin.tasks.ordinal import Ordinal
from rowkin.tasks.registry import StoredTask, register, task_of_family
from rowkin.tasks.regression import Regression
from rowkin.tasks.reports import Metric, ReportCurve, ReportTable
from rowkin.tasks.survival import Survival

__all__ = [
    "Classification",
    "Count",
    "Metric",
    "Ordinal",
    "PredictionRequest",
    "Regression",
    "ReportCurve",
    "ReportTable",
    "StoredTask",
    "Survival",
    "Task",
    "infer_task",
    "register",
    "task_of_family",
]
