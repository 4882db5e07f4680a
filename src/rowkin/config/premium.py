"""Write down a premium: its two files, its options, and each column's kind and role."""

from collections.abc import Mapping
from typing import Any

from rowkin.config.writing import NOT_WRITTEN, StudyFile, study_file
from rowkin.options.premium import PremiumSpec
from rowkin.options.study import FitOptions
from rowkin.options.validation import changed
from rowkin.problem.problem import Problem


def changed_options(*groups: Any) -> dict[str, Any]:
    """The fields of some groups of options that are not at their defaults, but for the cores."""
    return {
        name: value for group in groups for name, value in changed(group).items() if name != "jobs"
    }


def write_down_premium(
    problem: Problem,
    spec: PremiumSpec,
    options: FitOptions,
    given: Mapping[str, Any],
    models: Mapping[str, Any],
) -> StudyFile:
    """`given` holds the call's own files, and `models` the entries `models` and `options`."""
    stated = changed_options(spec, options, problem.table.reading)
    settings = {key: value for key, value in stated.items() if key not in NOT_WRITTEN}
    # Only one column can have the role of the id.
    if spec.id != (problem.roles.id,):
        settings["id"] = ",".join(spec.id)
    return study_file("premium", problem, given, {**settings, "seed": options.seed, **models})
