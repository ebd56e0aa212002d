from hypothesis import given
from hypothesis import strategies as st

from workers.bisect.binary_search import BinarySearch
from workers.model.judgement import Outcome

OLD, NEW, SKIP = Outcome.REPRODUCED, Outcome.PASSED, Outcome.INCONCLUSIVE


def over(outcomes):
    return BinarySearch(len(outcomes), OLD, lambda positions: [outcomes[n] for n in positions])


@given(st.lists(st.sampled_from(Outcome), max_size=40))
def test_ends_at_a_real_change_of_outcome_with_only_skips_between(outcomes):
    low, high = over(outcomes).settle(patience=len(outcomes))
    with_ends = [OLD, *outcomes, NEW]
    assert with_ends[low + 1 : high + 2] == [OLD, *[SKIP] * (high - low - 1), NEW]


@given(st.integers(0, 300))
def test_needs_few_runs(first_new):
    search = over([OLD] * first_new + [NEW] * (300 - first_new))
    assert search.close_in(patience=1) == (first_new - 1, first_new)
    assert len(search.known) <= 12


def test_gives_up_where_nothing_can_tell():
    search = over([SKIP] * 300)
    assert search.close_in(patience=2) == (-1, 300)
    assert len(search.known) == 4
