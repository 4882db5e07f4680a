from . import dynamics as dynamics, models as models, network as network, prepare as prepare
from .api.audit import audit as audit
from .api.evaluate import evaluate as evaluate
from .api.explain import explain as explain
from .api.fit import fit as fit
from .api.impact import impact as impact
from .api.links import links as links
from .api.model import load as load
from .api.permutation_importance import permutation_importance as permutation_importance
from .api.predict import predict as predict, predict_into as predict_into
from .api.premium import premium as premium
from .api.revise import revise as revise
from .api.select import select as select
from .api.sweep import sweep as sweep
from .data.files import read_table as read_table
from .data.networks.edges import read_graph as read_graph
from .data.networks.labelled import read_labelled_graph as read_labelled_graph
from .dynamics.learning import learn as learn
from .dynamics.simulating import simulate as simulate
from .errors import (
    ClusterError as ClusterError,
    DataError as DataError,
    InputError as InputError,
    ModelFileError as ModelFileError,
    OptionError as OptionError,
)
from .mining.centrality import centrality as centrality
from .mining.covers import set_cover as set_cover
from .mining.itemsets import itemsets as itemsets
from .mining.motifs.finding import motifs as motifs
from .mining.subgraphs import mine as mine
from .reporting.folders import write as write
from .reporting.plots import plot as plot
from .reporting.report import report as report

__version__: str
from .exporting.exporting import export as export
