from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_concord.campaign.dealing import REPEAT_GAP, Dealer, expected_controls
from napari_concord.campaign.plan import Plan, Scheme
from napari_concord.model.entities import Image, Patch, PatchSet

IMAGE = Image(1, "a", "a", 9, 9, 0.5, 0.5)
ANCHOR = 1


def deal(plan, team, **sizes):
    sets = [PatchSet(name) for name, count in sizes.items() for _ in range(count)]
    patches = [Patch(n, str(n), IMAGE, 0, 0, 9, 9, each) for n, each in enumerate(sets)]
    dealer = Dealer(plan, patches, [], range(1, team + 1), ANCHOR, anchor_reads=True)
    return sets, dealer.deal(), dealer


@settings(max_examples=40)
@given(
    st.integers(1, 7), st.integers(0, 9), st.integers(0, 30), st.integers(0, 5), st.floats(0, 0.9)
)
def test_each_set_reaches_its_readers(team, control, train, validation, rate):
    plan = Plan(control_rate=rate, onboarding=2, seed=0)
    sets, hands, dealer = deal(plan, team, control=control, train=train, validation=validation)
    readers = Counter(patch for hand in hands.values() for patch in hand)
    wanted = {PatchSet.TRAIN: 1, PatchSet.VALIDATION: min(3, team)}
    assert all(readers[n] == wanted[each] for n, each in enumerate(sets) if each in wanted)
    assert set(range(control)) <= set(hands[ANCHOR])
    for rater, hand in hands.items():
        assert len(set(hand)) == len(hand)
        assert rater == ANCHOR or all(patch < control for patch in hand[: min(2, control)])
    assert dealer.shortfall() == 0


def test_at_the_papers_size_controls_come_at_the_rate_and_nowhere_in_particular():
    plan = Plan(seed=0)
    sets, hands, _ = deal(plan, 120, control=150, train=28_237, validation=1000)
    others = [np.array(hand) < 150 for rater, hand in hands.items() if rater != ANCHOR]
    assert np.concatenate(others).mean() == pytest.approx(0.1, abs=0.005)
    assert np.ptp([(~each).sum() for each in others]) <= 1
    for stretch in (slice(0, 10), slice(100, 110), slice(-10, None)):
        assert np.mean([each[stretch] for each in others]) == pytest.approx(0.1, abs=0.03)
    after_a_control = np.concatenate([each[1:][each[:-1]] for each in others])
    assert after_a_control.mean() == pytest.approx(0.1, abs=0.02)
    promised = expected_controls(plan, Counter(sets), 120)
    assert np.mean([each.sum() for each in others]) == pytest.approx(promised, rel=0.05)


@pytest.mark.parametrize(("scheme", "readers"), [(Scheme.EVERYONE, 5), (Scheme.READERS, 2)])
def test_a_small_team_shares_every_patch(scheme, readers):
    _, hands, _ = deal(Plan(scheme, readers=2, seed=0), 5, train=20)
    assert Counter(p for hand in hands.values() for p in hand) == dict.fromkeys(range(20), readers)
    assert {len(hand) for hand in hands.values()} == {4 * readers}


def test_repeats_come_well_after_the_first_reading_and_are_of_any_set():
    _, hands, dealer = deal(Plan(repeat_rate=0.2, seed=0), 1, control=50, train=150)
    slots = dealer.with_repeats([], hands[ANCHOR])
    firsts = {slot.patch_id: n for n, slot in enumerate(slots) if not slot.repeat}
    repeats = {slot.patch_id: n for n, slot in enumerate(slots) if slot.repeat}
    assert len(repeats) == 40
    assert all(n - firsts[patch] >= REPEAT_GAP for patch, n in repeats.items())
    assert {patch < 50 for patch in repeats} == {True, False}
