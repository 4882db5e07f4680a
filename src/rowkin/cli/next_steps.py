"""The command that a summary ends with. It must run as printed, on the files of this run."""

from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, is_dataclass, replace
from inspect import BoundArguments
from pathlib import Path
from typing import Any, NamedTuple

from rowkin.dynamics.housing.settings import Market
from rowkin.dynamics.schelling.settings import Neighbourhood
from rowkin.options.network import EdgeReading, Edges
from rowkin.options.reading import LAYOUT_OPTIONS, Reading
from rowkin.options.validation import changed
from rowkin.spelling import for_shell, option

_MODEL_FILE = "model.rowkin"
_READING = {each.name for each in fields(Reading)}
_GRAPH_READING = {*_READING, *(each.name for each in fields(EdgeReading)), "two_mode"}
# A model remembers how its columns are written, but not where they lie, nor how claims are written.
_READING_AGAIN = {*LAYOUT_OPTIONS, "decimal", "date_order", "missing"}
_EDGES = {each.name for each in fields(Edges)}
# A common limit on one renewal's change in price.
_USUAL_LIMIT = 0.15
# The fewest that give a p-value of 0.05.
_USUAL_SHUFFLES = 19
_LARGEST_MOTIF = 4


class Step(NamedTuple):
    purpose: str
    command: str


@dataclass(frozen=True)
class Call:
    """A command, and by their Python names the arguments and options that were typed."""

    words: tuple[str, ...]
    arguments: tuple[Any, ...]
    options: Mapping[str, Any]
    # Where each file went, if an input has its usual name.
    diverted: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parsed(cls, words: tuple[str, ...], bound: BoundArguments) -> Call:
        options: dict[str, Any] = {}
        for name, value in bound.kwargs.items():
            options |= changed(value) if is_dataclass(value) else {name: value}
        return cls(words, bound.args, options)

    def output(self, name: str) -> Path:
        return Path(self.options["out"]).expanduser() / self.diverted.get(name, name)

    def only(self, names: Collection[str]) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name in names}

    def without(self, *names: str) -> dict[str, Any]:
        return self.only(self.options.keys() - set(names))


current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)


def next_step(result: Any, diverted: Mapping[str, str] | None = None) -> Step | None:
    """What to run after the command in progress, which gave this result."""
    call = current_call.get()
    if call is None:
        return None
    return STEPS[call.words[0]](replace(call, diverted=diverted or {}), result)


def _step(purpose: str, words: list[Any], options: Mapping[str, Any]) -> Step:
    flags = [
        option(name, each)
        for name, value in sorted(options.items(), key=lambda item: item[0] == "out")
        for each in (value if isinstance(value, list | tuple) else [value])
        if each is not None
    ]
    # A file whose name starts with a dash would be taken for an option.
    plain = [f"./{word}" if str(word).startswith("-") else str(word) for word in words]
    return Step(purpose, " ".join([for_shell(["rowkin", *plain]), *flags]))


def _with_study_file(call: Call, *files: str) -> Call:
    """The call with its `files` among its options, and with whatever its study file adds."""
    from rowkin.config.reading import stored_options

    typed = {name: path for name, path in zip(files, call.arguments, strict=False) if path}
    given = {**call.options, **typed}
    stored = stored_options(given["config"], given) if given.get("config") else {}
    defaults = vars(Reading())
    stated = {name: value for name, value in stored.items() if value != defaults.get(name)}
    return replace(call, options=stated | given)


def _after_fit(call: Call, study: Any) -> Step:
    call = _with_study_file(call, "table")
    # With an edge list, `header` spoke of that, and the model now holds the graph.
    reading = call.only(_READING_AGAIN - {"header"} if "edges" in call.options else _READING_AGAIN)
    words = ["explain", call.output(_MODEL_FILE), call.options["table"]]
    return _step("see the reasons for each row", words, reading | {"out": call.output("why")})


def _explain_same_rows(call: Call, out: Path) -> Step:
    options = call.only({"use", "priors", *_READING, *_EDGES}) | {"out": out}
    return _step("see the reasons for each row", ["explain", *call.arguments], options)


def _after_predict(call: Call, written: Any) -> Step:
    out = call.options["out"]
    return _explain_same_rows(call, out.with_name(f"{out.stem}-why"))


def _after_evaluate(call: Call, evaluation: Any) -> Step:
    if call.options.get("recalibrate"):
        arguments = (call.output("recalibrated.rowkin"), call.arguments[1])
        call = replace(call, arguments=arguments, options=call.without("use"))
    return _explain_same_rows(call, call.output("why"))


def _predict_same_rows(call: Call, result: Any) -> Step:
    model = call.arguments[0]
    options = call.only({"use", "priors", *_READING, *_EDGES})
    # Unlike the command before it, `predict` would otherwise stop at a row with no exposure.
    options |= {"rate": _has_exposure(model) or None, "out": call.output("predicted.csv")}
    return _step("write each row's prediction", ["predict", *call.arguments], options)


def _has_exposure(model: Path) -> bool:
    from rowkin.persistence.loading import as_saved

    return as_saved(model).exposure is not None


def _after_export(call: Call, exported: Any) -> Step:
    out = call.options["out"]
    is_page = (call.options.get("to") or out.suffix.lower().removeprefix(".")) == "html"
    purpose = "run it in a database" if is_page else "try it by hand in a browser"
    other = out.with_suffix(".sql" if is_page else ".html")
    # An export replaces its file without asking.
    while other.exists():
        other = other.with_stem(f"{other.stem}-new")
    return _step(purpose, ["export", *call.arguments], call.only({"use"}) | {"out": other})


def _after_premium(call: Call, premium: Any) -> Step:
    call = _with_study_file(call, "policies", "claims")
    edits = call.output("rating_tables.xlsx")
    words = ["revise", call.output(_MODEL_FILE), call.options["policies"]]
    options = call.only({"claims", "bad_rows", *_READING_AGAIN})
    options |= {"edits": edits, "out": call.output("revised")}
    return _step(f"apply any factors that you change in {edits.name}", words, options)


def _after_revise(call: Call, revision: Any) -> Step:
    earlier, table = call.arguments
    revised = replace(call, arguments=(call.output(_MODEL_FILE), table))
    if revision.impact is None:
        return _predict_same_rows(revised, revision)
    options = call.only({"claims", "id", "bad_rows", *_READING})
    # The earlier file may predict by another model than its tables.
    options |= {"against": earlier, "against_use": _tables_unless_chosen(earlier)}
    return _limiting(revised, options, call.output("limited"))


def _tables_unless_chosen(model: Path) -> str | None:
    from rowkin.persistence.loading import as_saved

    saved = as_saved(model)
    return None if saved.tariff_model == saved.chosen else saved.tariff_model


def _limiting(call: Call, options: Mapping[str, Any], out: Path) -> Step:
    limits = {"cap": _USUAL_LIMIT, "floor": -_USUAL_LIMIT, "out": out}
    purpose = f"hold each price's change within {_USUAL_LIMIT:.0%}"
    return _step(purpose, ["impact", *call.arguments], {**options, **limits})


def _after_impact(call: Call, impact: Any) -> Step:
    if call.only({"cap", "floor"}):
        return _predict_same_rows(call, impact)
    return _limiting(call, call.options, call.output("limited"))


def _fitting(purpose: str, call: Call, options: Mapping[str, Any]) -> Step:
    return _step(purpose, ["fit", *call.arguments], {**options, "out": call.output("study")})


def _after_audit(call: Call, audit: Any) -> Step:
    from rowkin.checks.defect import Question

    options = call.without("against")
    kinds = {finding.kind for finding in audit.findings}
    if "impossible_rows" in kinds:
        options["bad_rows"] = "drop"
    # `fit` would stop to ask about these, and the safe answer is to do without them.
    doubtful = [
        name
        for finding in audit.findings
        if isinstance(finding, Question) and finding.flawed is not None
        for name in finding.columns
    ]
    options["drop"] = (*options.get("drop", ()), *doubtful)
    purpose = "compare models without the doubtful columns" if doubtful else "compare models"
    return _fitting(purpose, call, options)


def _after_select(call: Call, ranking: Any) -> Step:
    options = call.without("k", "method")
    options |= {"select": ranking.k, "select_by": call.options.get("method")}
    return _fitting(f"compare models of the best {ranking.k} columns", call, options)


def _after_sweep(call: Call, sweep: Any) -> Step:
    options = call.without("model", "option", "values") | {"models": sweep.model}
    if sweep.option == "rows":
        return _fitting("fit that model on all the rows", call, options)
    best = ",".join(map(str, sweep.best)) if isinstance(sweep.best, list | tuple) else sweep.best
    options["set"] = (*options.get("set", ()), f"{sweep.model}.{sweep.option}={best}")
    return _fitting("fit that model at the best value", call, options)


def _describing(call: Call, result: Any) -> Step:
    options = call.only({"weight", "time", *_GRAPH_READING}) | {"out": call.output("central")}
    return _step("find the central nodes and communities", ["centrality", *call.arguments], options)


def _after_centrality(call: Call, result: Any) -> Step:
    options = call.only(_GRAPH_READING - {"repeats"}) | {"out": call.output("motifs")}
    if call.only({"weight", "distance", "time"}):
        # `motifs` is not told of those columns, and might take one for an end.
        ends = next((each.columns for each in result.findings if each.kind == "edge_ends"), ())
        options["ends"] = ",".join(ends) or None
    return _step("see which small shapes it favours", ["motifs", *call.arguments], options)


def _after_motifs(call: Call, motifs: Any) -> Step:
    if call.options.get("size") == _LARGEST_MOTIF:
        return _describing(call, motifs)
    options = {**call.options, "size": _LARGEST_MOTIF, "out": call.output("larger")}
    return _step("count the shapes of four nodes", ["motifs", *call.arguments], options)


def _after_mine(call: Call, patterns: Any) -> Step:
    words = ["mine", *call.arguments]
    if not call.options.get("shuffles"):
        options = {**call.options, "shuffles": _USUAL_SHUFFLES}
        return _step("see which patterns are commoner than chance", words, options)
    if not call.options.get("images"):
        options = {**call.options, "images": True}
        return _step("list the vertices that play each part", words, options)
    return _with_another_seed(call, patterns)


def _after_itemsets(call: Call, itemsets: Any) -> Step:
    options = call.without("min_support") | {"out": call.output("rarer")}
    options["min_frequency"] = f"{itemsets.min_frequency / 2:.2g}"
    return _step("find sets that are half as common", ["itemsets", *call.arguments], options)


# The file of a simulation that `learn` takes as its argument.
_TRACES = {"opinions": "interactions.csv", "schelling": "grids.csv", "housing": "observed.csv"}
_OPINION_FILES = {"actions": "actions.csv", "survey": "survey.csv", "truth": "truth_opinions.csv"}
# The settings that `learn` must be told, since it does not estimate them.
_KNOWN_SETTINGS = {"schelling": Neighbourhood, "housing": Market}


def _after_simulate(call: Call, simulation: Any) -> Step:
    model = call.words[1]
    files = _OPINION_FILES if model == "opinions" else {}
    written = simulation.files()
    options: dict[str, Any] = {
        name: call.output(file) for name, file in files.items() if _has_rows(written.get(file))
    }
    if model in _KNOWN_SETTINGS:
        options |= call.only({each.name for each in fields(_KNOWN_SETTINGS[model])})
    if "edges" in call.options:
        options |= call.only({"edges", "directed"})
    words = ["learn", model, call.output(_TRACES[model])]
    purpose = "see how much of the model its trace gives back"
    return _step(purpose, words, options | {"out": call.output("learned")})


def _has_rows(table: Any) -> bool:
    return table is not None and len(table) > 0


def _with_another_seed(call: Call, result: Any) -> Step:
    options = {**call.options, "seed": call.options.get("seed", 0) + 1, "out": call.output("again")}
    purpose = "check that another seed gives a like answer"
    return _step(purpose, [*call.words, *call.arguments], options)


STEPS: dict[str, Callable[[Call, Any], Step]] = {
    "fit": _after_fit,
    "predict": _after_predict,
    "explain": _predict_same_rows,
    "evaluate": _after_evaluate,
    "export": _after_export,
    "premium": _after_premium,
    "revise": _after_revise,
    "impact": _after_impact,
    "audit": _after_audit,
    "select": _after_select,
    "sweep": _after_sweep,
    "links": _describing,
    "motifs": _after_motifs,
    "centrality": _after_centrality,
    "mine": _after_mine,
    "itemsets": _after_itemsets,
    "simulate": _after_simulate,
    "learn": _with_another_seed,
}
