import numpy as np
import pytest

from rowkin.prepare.features import Feature, Features
from rowkin.prepare.shortlist import needs_shortlist, shortlisted

N_ROWS, N_FEATURES = 600, 700
NUMBERS = tuple(Feature(f"x{index}", f"x{index}") for index in range(N_FEATURES))


def kept(values, target, info=NUMBERS):
    return shortlisted(Features(values, info), target[:, None].astype(float)).shortlist()[1]


@pytest.fixture
def values(random):
    return random.normal(size=(N_ROWS, N_FEATURES))


@pytest.mark.parametrize(
    ("effect", "needed"),
    [
        (lambda x: 0.3 * x[:, 650], [650]),
        (lambda x: 0.5 * x[:, 650] ** 2, [650]),
        (lambda x: 2.0 * (x[:, 650] < -1.6), [650]),
        (lambda x: np.sign(x[:, 650] * x[:, 690]), [650, 690]),
    ],
    ids=["line", "bowl", "tail", "pair"],
)
def test_an_effect_of_any_shape_is_kept_among_few_others(values, random, effect, needed):
    indices = kept(values, effect(values) + random.normal(size=N_ROWS))
    assert set(needed) <= set(indices)
    assert len(indices) == 64


def test_gaps_a_level_a_rare_flag_and_many_levels_are_kept(values, random):
    is_gap = random.random(N_ROWS) < 0.2
    values[is_gap, 650] = np.nan
    values[:, 660] = random.integers(5, size=N_ROWS)
    values[:, 670] = random.random(N_ROWS) > 0.04
    values[:, 680] = random.integers(20, size=N_ROWS)
    values[:, 690] = np.nan
    info = list(NUMBERS)
    info[660] = Feature("few", "few", levels=tuple("abcde"))
    info[680] = Feature("many", "many", levels=tuple(map(str, range(20))))
    target = is_gap + 1.0 * (values[:, 660] == 2) + 2 * values[:, 670] + random.normal(size=N_ROWS)
    indices = kept(values, target, tuple(info))
    assert {650, 660, 670, 680} <= set(indices)
    assert 690 not in indices


def test_the_list_grows_with_the_features_that_matter(values, random):
    cause = random.normal(size=N_ROWS)
    values[:, 500:600] += cause[:, None]
    indices = kept(values, cause)
    assert set(range(500, 600)) <= set(indices)
    assert len(indices) == 256


def test_only_a_table_that_is_wide_for_its_rows_gets_one():
    assert needs_shortlist(2_000, 2_000)
    assert not needs_shortlist(100, 512)
    assert not needs_shortlist(100_000, 2_000)
