import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wavcore.metrics.ranking import Ranker
from wavcore.metrics.scores import Tally


def scores(*rankings, length=20, most_relevant=None):
    tally = Tally(length, most_relevant or max(map(len, rankings)))
    for ranks in rankings:
        tally.add(np.array(ranks, int))
    return tally.scores()


def test_known_answer():
    found = scores([1, 2, 5, 11])
    assert found.anmrr == pytest.approx(7 / 26, abs=1e-12)
    assert found.anmrr_mpeg7 == pytest.approx(4 / 15, abs=1e-12)
    assert found.arr == 0.5
    assert found.map == pytest.approx((1 + 1 + 3 / 5 + 4 / 11) / 4)
    assert found.precision[:5].tolist() == pytest.approx([1, 1, 2 / 3, 1 / 2, 3 / 5])
    assert found.recall[[0, 4, 10, 19]].tolist() == [0.25, 0.75, 1, 1]


def test_a_small_class_gets_its_own_cutoff():
    # K = min(4 * 2, 2 * 6) = 8, so rank 9 costs the penalty and rank 8 does not.
    assert scores([1, 8], most_relevant=6).anmrr == pytest.approx((4.5 - 1.5) / (9 - 1.5))
    assert scores([1, 15], most_relevant=6).anmrr_mpeg7 == pytest.approx((5.5 - 1.5) / (10 - 1.5))


def test_best_and_worst_rankings():
    assert list(scores([1, 2, 3], [1]).summary.values()) == [1, 0, 0, 1]
    assert list(scores([18, 19, 20]).summary.values())[:3] == [0, 1, 1]


def test_a_query_with_nothing_to_find_is_not_scored():
    assert scores([1, 3], []).queries == 1


@given(st.lists(st.floats(0, 2.0**100, width=32), min_size=1), st.integers(1, 50))
def test_ranking_sorts_and_its_head_is_the_same(values, first):
    distances, rank = np.array(values, np.float32), Ranker(np.arange(len(values)))
    order = rank(distances)
    assert sorted(order) == list(range(len(values)))
    assert distances[order].tolist() == sorted(values)
    assert rank(distances, first).tolist() == order[:first].tolist()


def test_ties_do_not_follow_the_order_of_items():
    order = Ranker(np.arange(1000))(np.zeros(1000, np.float32))
    assert abs(np.corrcoef(order, np.arange(1000))[0, 1]) < 0.1
