"""The patterns one vertex larger than the frequent ones.

A vertex can join k others in 2^k ways, or 4^k with direction, and few give a frequent pattern. So,
as in Apriori, a way is tried only if it gave a frequent pattern from each of the parent's parents.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from rowkin.data.networks.adjacency import arc_keys
from rowkin.data.networks.labelled import LabelledGraph
from rowkin.mining.candidates import Candidate, Growth, Link
from rowkin.mining.canonical import canonical
from rowkin.records import Array

# From a vertex label to each other one, the links that may run from the first to the second.
type LinkTypes = Mapping[int, Mapping[int, Sequence[Link]]]

_NO_LINK = (0, 0)


def all_link_types(vertices: Iterable[Candidate], labelled: LabelledGraph) -> LinkTypes:
    """Every way to join two patterns of one vertex. Edges without labels all have the label 1."""
    edge_labels = range(1, max(len(labelled.edge_labels), 1) + 1)
    if labelled.graph.is_directed:
        links = [link for label in edge_labels for link in ((label, 0), (0, label))]
        links += _mutual_links(labelled)
    else:
        links = [(label, label) for label in edge_labels]
    labels = [int(vertex.form[0, 0]) for vertex in vertices]
    return dict.fromkeys(labels, dict.fromkeys(labels, links))


def _mutual_links(labelled: LabelledGraph) -> list[Link]:
    """Only the pairs of labels that occur, since there are so many that could."""
    graph = labelled.graph
    labels = graph.out_links.values
    if labels is None:
        return [(1, 1)]
    source, target, _ = graph.links()
    mutual = np.flatnonzero(graph.has_links(target, source))
    reverse = np.searchsorted(graph.link_keys, arc_keys(target[mutual], source[mutual]))
    return sorted(set(zip(labels[mutual].tolist(), labels[reverse].tolist(), strict=True)))


def link_types_of(pairs: Iterable[Candidate]) -> LinkTypes:
    """Those of some patterns of two vertices. A frequent pattern has only frequent links."""
    link_types: dict[int, dict[int, list[Link]]] = {}
    for pair in pairs:
        (first, forward), (backward, second) = pair.form.tolist()
        ways = {(first, second, (forward, backward)), (second, first, (backward, forward))}
        for label, other, link in sorted(ways):
            link_types.setdefault(label, {}).setdefault(other, []).append(link)
    return link_types


def extensions(
    parents: Sequence[Candidate], link_types: LinkTypes, admit: Callable[[Candidate], bool]
) -> list[Candidate]:
    """Offer each distinct extension to `admit`, and return those that it takes.

    The parents are all the frequent patterns of their size, and their `origins` are used up.
    """
    fruitful: dict[bytes, set[Growth]] = defaultdict(set)
    for parent in parents:
        while parent.origins:
            key, growth = parent.origins.pop()
            fruitful[key].add(growth)

    seen: dict[bytes, Candidate | None] = {}
    for parent in parents:
        growths = list(_growths(parent, link_types, fruitful))
        for growth, extended in zip(growths, _grown(parent.form, growths), strict=True):
            form, _, orbits = canonical(extended)
            key = form.tobytes()
            if key not in seen:
                candidate = Candidate(form, orbits, parent.is_directed)
                seen[key] = candidate if admit(candidate) else None
            if child := seen[key]:
                child.origins.append((parent.key, growth))
    return [child for child in seen.values() if child]


def _growths(
    parent: Candidate, link_types: LinkTypes, fruitful: Mapping[bytes, set[Growth]]
) -> Iterator[Growth]:
    """Take a fruitful growth of one grandparent, link it to the vertex left out, check the rest."""
    if parent.size == 1:
        for label, types in link_types[int(parent.form[0, 0])].items():
            yield from ((label, (link,)) for link in types)
        return
    (left_out, key, order), *others = parent.reductions(range(parent.size))
    joinable = link_types[int(parent.form[left_out, left_out])]
    unlinked = (_NO_LINK,) * len(order)
    for label, known in sorted(fruitful[key] | {(label, unlinked) for label in joinable}):
        links = dict(zip(order, known, strict=True))
        choices = joinable.get(label, ())
        for link in choices if known == unlinked else (_NO_LINK, *choices):
            links[left_out] = link
            for _, other_key, other_order in others:
                part = tuple(map(links.__getitem__, other_order))
                if part != unlinked and (label, part) not in fruitful[other_key]:
                    break
            else:
                yield label, tuple(map(links.__getitem__, range(parent.size)))


def _grown(form: Array, growths: Sequence[Growth]) -> Array:
    """For each growth, the pattern with its vertex added at the end."""
    size = len(form)
    links = np.array([links for _, links in growths], np.int32).reshape(-1, size, 2)
    grown = np.empty((len(growths), size + 1, size + 1), np.int32)
    grown[:, :size, :size] = form
    grown[:, :size, size] = links[..., 0]
    grown[:, size, :size] = links[..., 1]
    grown[:, size, size] = [label for label, _ in growths]
    return grown
