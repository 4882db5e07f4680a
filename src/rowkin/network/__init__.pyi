from .links.similarity import similarity as similarity, top_links as top_links
from .nodes.collective import classify_nodes as classify_nodes
from .nodes.propagation import (
    correct_and_smooth as correct_and_smooth,
    propagate_labels as propagate_labels,
)
from .structure import node_measures as node_measures
