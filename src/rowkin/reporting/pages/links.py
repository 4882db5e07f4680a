"""The report of `links`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from rowkin.findings import counted
from rowkin.network.links.evaluation import MODEL
from rowkin.network.links.result import Links
from rowkin.network.links.rivals import N_RIVALS
from rowkin.reporting.charts.scores import score_dots, score_line
from rowkin.reporting.grids import scores_grid, text_table
from rowkin.reporting.page import Block, Chart, Page, Section, TextTable
from rowkin.reporting.wording import format_estimate
from rowkin.stats.intervals import Scores

_REWIRED = "the model, rewired"
_HEADLINE_METRICS = ("auc", "mrr", "mrr_hard")
_RANK_METRICS = ("mrr", "hits_at_1", "hits_at_10")
_PAIR_METRICS = ("auc", "auc_hard", "average_precision", "average_precision_hard")
# Average precision is the one that moves with the share of non-edges in the test.
_SWEPT_METRICS = ("auc", "average_precision", "recall_at_k")
_LABELS = {
    "auc": "AUC",
    "auc_hard": "AUC, hard",
    "average_precision": "average precision",
    "average_precision_hard": "the same, hard",
    "mrr": "MRR",
    "mrr_hard": "MRR, hard",
    "hits_at_1": "hits at 1",
    "hits_at_10": "hits at 10",
    "hits_at_1_hard": "hits at 1, hard",
    "hits_at_10_hard": "hits at 10, hard",
    "direction_auc": "AUC of direction",
    "sign_auc": "AUC of sign",
}
_CAPTIONS = {
    "auc": (
        "The chance that a hidden edge outranks a random pair. Most random pairs are easy to "
        "reject, so this flatters."
    ),
    "auc_hard": "The same against pairs of nodes as busy as the edges' ends.",
    "mrr": (
        f"The mean of 1 over a hidden link's rank among {N_RIVALS} random targets of its source. "
        "Always first is 1, and guessing gives about 0.05."
    ),
    "mrr_hard": "The same when up to half of those targets are {near}.",
    "recall_at_k": "The share of a node's hidden edges that its list holds, on average.",
    "direction_auc": "The chance that a hidden one-way link outranks the reverse of one.",
    "sign_auc": "The chance that a hidden positive edge outranks a negative one.",
}
_LINKS_SHOWN = 20
_COLUMNS_SHOWN = ("source", "target", "score", "p_positive", "reason", "through")


def page(links: Links) -> Page:
    rewired = {} if links.rewired is None else {_REWIRED: links.rewired}
    scores = {MODEL: links.scores, **rewired, **links.measures}
    return Page(
        title="Who will interact next" if links.has_repeats else "Missing links",
        verdict=list(_verdict(links)),
        findings=links.findings,
        sections=[
            Section("Likely links", _likeliest_links(links)),
            Section("Ranking each source's targets", _ranking_blocks(links, scores)),
            Section("Telling links from other pairs", _pair_blocks(links, scores), folded=True),
            Section("Signs", _sign_blocks(links)),
            Section("The sweep", _sweep_charts(links)),
            Section("What was done", list(_method(links)), folded=True),
        ],
        headline=_scores_table("Scores on hidden edges", scores, _HEADLINE_METRICS),
        seed=links.seed,
    )


def _verdict(links: Links) -> Iterator[str]:
    scores = links.scores
    hidden = counted(links.tested, "hidden edge" if links.graph.log is None else "later event")
    yield (
        f"On {hidden}, the model's AUC is {format_estimate(scores['auc'])} against pairs drawn at "
        f"random, where guessing gives 0.5 and {_best_rule(links.measures, 'auc')}."
    )
    yield (
        f"Among up to {N_RIVALS} other targets of the same source, including {_near(links)}, "
        f"its mean reciprocal rank (MRR) is {format_estimate(scores['mrr_hard'])}, where "
        f"{_best_rule(links.measures, 'mrr_hard', 'gives ')}. "
        f"A node's best {links.k} hold {scores['recall_at_k']:.0%} of its hidden links."
    )
    if "direction_auc" in scores:
        yield (
            f"It tells which way a link runs with AUC {format_estimate(scores['direction_auc'])}, "
            f"where {_best_rule(links.measures, 'direction_auc', 'gives ')}."
        )
    if "sign_auc" in scores:
        yield (
            f"It tells a link's sign with AUC {format_estimate(scores['sign_auc'])}, "
            f"where {_best_rule(links.sign_rules, 'sign_auc', 'gives ')}."
        )
    if links.rewired is not None:
        kept = "the degrees and which pairs repeat" if links.has_repeats else "the degrees"
        conclusion = (
            f"So the model knows more than {kept}."
            if links.beats_rewiring
            else f"The real graph is not clearly above that, so the model may know only {kept}."
        )
        yield (
            f"With the edges rewired at random and every degree kept, the AUC is "
            f"{format_estimate(links.rewired['auc'])}. {conclusion}"
        )


def _best_rule(rules: Mapping[str, Scores], metric: str, verb: str = "") -> str:
    values = pd.Series({name: own[metric].value for name, own in rules.items()}).dropna()
    if values.empty:
        return "no simple rule can be scored"
    return f"{values.idxmax()}, the best simple rule, {verb}{values.max():.3f}"


def _near(links: Links) -> str:
    return "its past partners" if links.has_repeats else "the nodes nearest to it"


def _ranking_blocks(links: Links, scores: Mapping[str, Scores]) -> list[Block]:
    table = _scores_table("Among random targets", scores, _RANK_METRICS)
    hard = _scores_table("Among hard targets", scores, [f"{name}_hard" for name in _RANK_METRICS])
    caption = f"{table.caption} Hits at 10 is the share of hidden links in the first ten places."
    charts = _score_charts(links, scores, ("mrr", "mrr_hard", "recall_at_k"))
    return [*charts, replace(table, caption=caption), hard]


def _pair_blocks(links: Links, scores: Mapping[str, Scores]) -> list[Block]:
    direction = [name for name in ["direction_auc"] if all(name in own for own in scores.values())]
    table = _scores_table("Scores of hidden links", scores, [*_PAIR_METRICS, *direction])
    return [table, *_score_charts(links, scores, ("auc", "auc_hard", "direction_auc"))]


def _sign_blocks(links: Links) -> list[Block]:
    return [*_score_charts(links, {MODEL: links.scores, **links.sign_rules}, ["sign_auc"])]


def _scores_table(title: str, scores: Mapping[str, Scores], metrics: Sequence[str]) -> TextTable:
    table = scores_grid(title, scores, metrics, "measure", "With 95% intervals.")
    return replace(table, cells=table.cells.rename(columns=_LABELS), marked=MODEL)


def _label(links: Links, metric: str) -> str:
    return f"recall at {links.k}" if metric == "recall_at_k" else _LABELS[metric]


def _score_charts(
    links: Links, scores: Mapping[str, Scores], metrics: Sequence[str]
) -> Iterator[Chart]:
    for metric in metrics:
        if metric in links.scores:
            label = _label(links, metric)
            having = {name: own for name, own in scores.items() if metric in own}
            # `capitalize` would lower the rest of "AUC".
            title = label[0].upper() + label[1:]
            caption = f"{_CAPTIONS[metric].format(near=_near(links))} Lines are 95% intervals."
            yield Chart(title, score_dots(having, metric, label), caption)


def _sweep_charts(links: Links) -> list[Chart]:
    if links.sweep is None:
        return []
    return [
        Chart(
            title=f"By {links.sweep}: {_label(links, metric)}",
            picture=score_line(links.swept, metric, links.sweep, _label(links, metric)),
            caption="The same edges were hidden for every value. Intervals are of 95%.",
        )
        for metric in _SWEPT_METRICS
    ]


def _likeliest_links(links: Links) -> list[TextTable]:
    if links.top is None:
        return []
    graph = links.graph
    best = links.top.nlargest(2 * _LINKS_SHOWN, "score")
    # An undirected link may be on the lists of both its ends, and is shown once.
    if graph.side is not None and not graph.is_directed:
        best = links.top[links.top["source_kind"] == graph.kinds[0]].nlargest(_LINKS_SHOWN, "score")
        best = best.drop(columns="through")
    elif not graph.is_directed:
        ends = pd.Index(map(frozenset, zip(best["source"], best["target"], strict=True)))
        best = best[~ends.duplicated()]
    shown = best.filter([*_COLUMNS_SHOWN, "source_kind", "target_kind"]).head(_LINKS_SHOWN)
    captions = {
        "reason": "reason has the largest shares of a link's log odds.",
        "through": "through names the shared neighbours of least degree.",
        "source": "top.csv has every node's list.",
    }
    caption = " ".join(text for column, text in captions.items() if column in shown)
    title = "The likeliest next events" if links.has_repeats else "The likeliest new links"
    return [text_table(title, shown, caption)]


def _method(links: Links) -> Iterator[str]:
    graph = links.graph
    yield f"The graph has {graph.size_in_words}."
    if graph.log is None:
        yield (
            "A random tenth of the edges were hidden before anything was learned. The model "
            "learned from further edges, each hidden from the features that described it."
        )
    else:
        yield (
            f"The latest {links.hidden:,} of {counted(len(graph.log), 'event')} were hidden before "
            "anything was learned, and all were predicted from the time just before them. The "
            "model learned from earlier events, each hidden from the features that described it."
        )
    yield (
        "A node that hiding left with no edge took no part in learning or testing links, since it "
        "must own a hidden one. The final scores use the whole graph."
    )
    carried = "" if graph.log is None else ", each with all its events,"
    yield (
        f"In the rewired graph, edges{carried} swapped ends at random. It went through the same "
        "learning and test. Its scores come from the degrees, from any repeats, and from the gaps "
        "that hiding leaves."
    )
