import numpy as np
import pytest
from numpy.testing import assert_allclose

from rowkin.data.claims.netting import Claims
from rowkin.families import Poisson
from rowkin.models.premium.book import Book as HeldBook
from rowkin.models.premium.model import PolicyCosts, PremiumModel
from rowkin.models.premium.peril import PerilModels, fit_peril
from rowkin.models.tables import Tabular
from rowkin.outcome import Outcome
from rowkin.prepare.features import Feature, Features
from rowkin.prepare.parts.rows import Rows
from rowkin.tasks import Count

N_POLICIES = 30_000


class Book:
    """Half a claim a policy, of which some are large."""

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.age = self.random.integers(18, 80, N_POLICIES)
        self.young = self.age < 27
        self.sport = self.random.random(N_POLICIES) < 0.2
        self.policy = np.repeat(np.arange(N_POLICIES), self.random.poisson(0.5, N_POLICIES))
        columns = [self.age, self.sport, self.random.integers(6, size=N_POLICIES)]
        info = (
            Feature("age", "age", is_whole=True),
            Feature("sport", "sport", levels=("no", "yes")),
            Feature("colour", "colour", levels=tuple("abcdef")),
        )
        self.features = Features(np.column_stack(columns).astype(float), info)

    def claims(self, chance, size):
        n_claims = len(self.policy)
        chance, size = (np.broadcast_to(each, N_POLICIES)[self.policy] for each in (chance, size))
        large = size * self.random.lognormal(0, 0.5, n_claims)
        is_large = self.random.random(n_claims) < chance
        amount = np.where(is_large, large, self.random.gamma(2, 500, n_claims))
        peril = np.zeros(n_claims, int)
        return Claims(
            policy=self.policy, peril=peril, amount=amount, perils=("",), net_share=np.ones(1)
        )

    def fit(self, claims, is_filed=False, **options):
        rows = Rows(self.features, Outcome.of(np.zeros(N_POLICIES)))
        return fit_peril(models(**options), HeldBook.of(rows, claims), is_filed=is_filed)

    def premium(self, fit):
        return np.exp(fit.tables.linear_predictor(self.features.values)[:, 0])


def models(**options):
    model = Tabular(**options)
    return PerilModels(frequency=model, severity=model, large=model, count_task=Count(Poisson()))


def charged_over_paid(planted, seed):
    book = Book(seed)
    chance, size = {
        "more often": (np.where(book.young, 0.04, 0.004), 60_000),
        "larger": (0.008, np.where(book.young, 200_000, 40_000)),
        "in two columns": (0.002 * (1 + 5 * book.young) * (1 + 5 * book.sport), 60_000),
    }[planted]
    claims = book.claims(chance, size)
    fit = book.fit(claims)
    assert fit.cap < 10_000
    segment = book.young + 2 * book.sport * (planted == "in two columns")
    paid = np.bincount(segment[claims.policy], claims.amount)
    return np.bincount(segment, book.premium(fit)) / paid


@pytest.mark.parametrize("planted", ["more often", "larger", "in two columns"])
def test_a_segment_pays_for_its_own_large_losses(planted):
    # The luck of a few dozen large claims is not priced, but it evens out over several books.
    ratios = [charged_over_paid(planted, seed) for seed in range(5)]
    assert_allclose(np.mean(ratios, axis=0), 1, atol=0.12)


def test_one_vast_claim_earns_its_segment_no_table():
    book = Book()
    claims = book.claims(0.01, 30_000)
    claims.amount[0] = 20_000_000
    assert book.fit(claims).large.tables == ()


def test_large_losses_keep_a_monotone_premium_so():
    book = Book()
    claims = book.claims(np.where(book.young | (book.age > 72), 0.03, 0.003), 60_000)
    fit = book.fit(claims, monotone={"age": "decreasing"})
    (of_age,) = (each for each in fit.tables.tables if each.feature_indices == (0,))
    by_age = of_age.values[of_age.axes[0].rows(np.arange(18.0, 80)), 0]
    assert np.diff(by_age).max() < 1e-12
    assert by_age[0] - by_age[-1] > np.log(1.5)


def test_large_losses_widen_the_interval_and_a_named_base_level_stays_at_one():
    book = Book()
    claims = book.claims(np.where(book.sport, 0.03, 0.004), 60_000)
    fit = book.fit(claims, is_filed=True, base_levels={"sport": "yes"})
    table, capped = (
        next(each for each in part.tables if each.feature_indices == (1,))
        for part in (fit.tables, fit.severity)
    )
    plain, sport = table.axes[0].rows(np.array([0.0, 1.0]))
    assert (table.values[sport], table.errors[sport]) == (0, 0)
    assert table.errors[plain] > 2 * capped.errors[capped.exposure > 0].max()
    assert book.premium(fit).sum() == pytest.approx(claims.amount.sum())


def test_held_out_claims_cannot_change_a_fit():
    book = Book()
    claims = book.claims(0.01, 30_000)
    train = np.arange(0, N_POLICIES, 4)
    outcome = PolicyCosts.of(np.zeros(len(train)), position=train)

    def predicted():
        model = PremiumModel(claims=claims, perils={"": models()})
        predictor = model.learn(book.features.take(train), outcome, None).predictor
        return predictor.linear_predictor(book.features.values)

    before = predicted()
    claims.amount[claims.policy % 4 > 0] *= 50
    assert (predicted() == before).all()
