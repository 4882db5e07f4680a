"""Fit a built-in agent-based model, or the user's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Unpack, overload

from rowkin.dynamics.fitting import DEFAULT_ROUNDS, Search, fit_agent_model
from rowkin.dynamics.housing.learning import learn_housing
from rowkin.dynamics.housing.settings import HousingFitKeywords, HousingFitOptions, Market
from rowkin.dynamics.model import AgentModel
from rowkin.dynamics.opinions.learning import learn_opinions
from rowkin.dynamics.opinions.settings import OpinionFitKeywords, OpinionFitOptions
from rowkin.dynamics.results import AgentModelFit
from rowkin.dynamics.schelling.learning import learn_schelling
from rowkin.dynamics.schelling.settings import Neighbourhood, SchellingFitKeywords
from rowkin.dynamics.settings import SearchKeywords, refuse_other_models_options
from rowkin.errors import require, suggestion
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading
from rowkin.runtime.parallel import on_cluster

# Nothing is known of the peaks of a user's likelihood, so it gets many starts.
_CUSTOM_RESTARTS = 8
_CUSTOM = "your own model"


class CustomFitKeywords(SearchKeywords, total=False):
    """The options of `learn` for a model of the user's own."""

    rounds: int


class _AllKeywords(
    OpinionFitKeywords, SchellingFitKeywords, HousingFitKeywords, CustomFitKeywords, total=False
):
    """The options of every model."""


_BUILT_IN = {
    "opinions": OpinionFitKeywords,
    "schelling": SchellingFitKeywords,
    "housing": HousingFitKeywords,
}


@dataclass(frozen=True, kw_only=True)
class _Shared:
    """The options that belong to no built-in model.

    Parameters
    ----------
    fixed
        Parameters to hold, with their values.
    restarts
        How many starting points to try. By default 4 for Schelling and housing, 8 for your own
        model, and 2 to 8 for opinions, by the length of the log.
    rounds
        How many gradient steps your own model takes from each start.
    seed
        The seed of every random choice.
    jobs
        How many cores to use; all by default. It never changes a result.
    cluster
        The address of a Dask scheduler, or a `Client`, to spread the work over.
    """

    fixed: Mapping[str, Any] | None = None
    restarts: int | None = None
    rounds: int = DEFAULT_ROUNDS
    seed: int = 0
    jobs: int | None = None
    cluster: Any = None


@overload
def learn(
    model: Literal["opinions"], data: Any, **options: Unpack[OpinionFitKeywords]
) -> AgentModelFit: ...
@overload
def learn(
    model: Literal["schelling"], data: Any, **options: Unpack[SchellingFitKeywords]
) -> AgentModelFit: ...
@overload
def learn(
    model: Literal["housing"], data: Any, **options: Unpack[HousingFitKeywords]
) -> AgentModelFit: ...
@overload
def learn(
    model: AgentModel, data: Mapping[str, Any], **options: Unpack[CustomFitKeywords]
) -> AgentModelFit: ...
@public(
    OpinionFitOptions,
    Neighbourhood,
    HousingFitOptions,
    Market,
    Reading,
    _Shared,
    aliases={"fix": "fixed", "anchor": "anchors"},
)
def learn(model: str | AgentModel, data: Any, **options: Unpack[_AllKeywords]) -> AgentModelFit:
    """Learn an agent-based model from what was observed, by maximum likelihood.

    Hard rules are softened with sigmoids, and the log likelihood L of the whole trajectory is
    maximised by Adam from several starts. A parameter's 95% interval holds each value at which
    L, with the other parameters fitted again, is within 1.92 of its maximum.

    Every model takes `fixed`, `restarts`, `seed`, `jobs` and `cluster`, and the built-in ones take
    the options for reading a file. An option of another model than the chosen one is refused.

    Parameters
    ----------
    model
        "opinions" [1]_: a pair at the distance d interacts with a probability in proportion to
        ``sigmoid(k * (acceptance - d)) + sigmoid(k * (d - contrast))``, where the steepness k
        rises during the fit. Where every meeting is logged, the thresholds show in how the actors
        move. It takes `actions`, `survey`, `scale`, `edges`, `directed`, `logged`, `mutual`,
        `influenced`, `steps`, `anchors`, `method`, `truth` and `scores`.

        "schelling" [2]_: an agent is discontent with the probability
        ``sigmoid(k * (threshold - likeness))``. It takes `rule`, `radius`, `wrap` and `alone`.

        "housing" [3]_: prices and deals have normal errors about those of the mean market. It
        takes `trace`, `forecast`, `price_is_income`, `incomes`, `shares`, `homes`, `buyers`,
        `selling`, `appeal`, `cut` and `bargaining`.

        Or your own `rowkin.dynamics.AgentModel`, which takes `rounds`.
    data
        A path or a frame, as `simulate` writes it: the interactions, the grids, or the prices and
        deals. For your own model, a mapping of arrays whose first axis is time.

    Returns
    -------
    AgentModelFit
        `parameters` holds each single number with its interval, and `tables` the model's own
        results, such as the opinions over time.

    References
    ----------
    .. [1] Monti, De Francisci Morales and Bonchi (2020). Learning opinion dynamics from social
       traces. KDD.
    .. [2] Schelling (1971). Dynamic models of segregation. Journal of Mathematical Sociology 1.
    .. [3] Monti, Pangallo, De Francisci Morales and Bonchi (2023). On learning agent-based models
       from data. Scientific Reports 13.

    Examples
    --------
    >>> import rowkin
    >>> grids = rowkin.simulate("schelling", rule="count", threshold=4, size=20).tables["grids"]
    >>> learn("schelling", grids, rule="count").parameters["threshold"].value
    3.5
    """
    if isinstance(model, str):
        require(model in _BUILT_IN, f"There is no model {model!r}. {suggestion(model, _BUILT_IN)}")
    name = model if isinstance(model, str) else _CUSTOM
    refuse_other_models_options(name, options, {**_BUILT_IN, _CUSTOM: CustomFitKeywords})

    shared = _Shared(**options_of(_Shared, options))
    search = Search(
        fixed=shared.fixed or {}, restarts=shared.restarts, seed=shared.seed, jobs=shared.jobs
    )
    with on_cluster(shared.cluster):
        if isinstance(model, str):
            return _learn_built_in(model, data, search, options)
        return fit_agent_model(
            model, data, search, default_restarts=_CUSTOM_RESTARTS, rounds=shared.rounds
        )


def _learn_built_in(
    model: str, data: Any, search: Search, options: Mapping[str, Any]
) -> AgentModelFit:
    reading = options_of(Reading, options)
    if model == "opinions":
        opinion_options = OpinionFitOptions(**options_of(OpinionFitOptions, options))
        return learn_opinions(data, opinion_options, search, reading)
    if model == "schelling":
        neighbourhood = Neighbourhood(**options_of(Neighbourhood, options))
        return learn_schelling(data, neighbourhood, search, reading)
    market = Market(**options_of(Market, options))
    housing_options = HousingFitOptions(**options_of(HousingFitOptions, options))
    return learn_housing(data, market, housing_options, search, reading)
