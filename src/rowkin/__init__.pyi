from . import dynamics as dynamics, models as models, network as network, prepare as prepare
from .data.edges import read_graph as read_graph
from .data.files import read_table as read_table
from .data.labelled import read_labelled_graph as read_labelled_graph
from .dynamics.learning import learn as learn
from .dynamics.simulating import simulate as simulate
from .errors import (
    ClusterError as ClusterError,
    DataError as DataError,
    InputError as InputError,
    ModelFileError as ModelFileError,
    OptionError as OptionError,
)
from .mining.baskets import itemsets as itemsets
from .mining.central import centrality as centrality
from .mining.covers import set_cover as set_cover
from .mining.subgraphs import mine as mine
from .network.linking import links as links
from .reporting.folders import write as write
from .reporting.plots import plot as plot
from .reporting.report import report as report
from .study.auditing import audit as audit
from .study.evaluating import evaluate as evaluate
from .study.explaining import explain as explain, permutation_importance as permutation_importance
from .study.fitting import fit as fit
from .study.predicting import predict as predict, predict_into as predict_into
from .study.pricing import premium as premium
from .study.saved import load as load
from .study.selecting import select as select
from .study.sweeping import sweep as sweep

__version__: str
