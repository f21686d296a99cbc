"""The short ways to a sum of costs give what pricing each request gives."""

import random
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from pytest import approx
from support.conversations import Move, record

from tokenmax.audit import savings
from tokenmax.audit.costs import Routine, cost_at, cost_of, cost_on, own_sizes
from tokenmax.audit.ledger import PricedRequest
from tokenmax.audit.tariffs import Tariff
from tokenmax.history.events import RecordedRequest
from tokenmax.history.pricing.rates import Rates

LARGEST_CUT = 20_000
OLD = Tariff("old", "", 0, (Rates(6, 0.6, 7.5, 12, 22, above=200_000), Rates(3, 0.3, 3.75, 6, 15)))
NEW = Tariff("new", "", 0, (Rates(4, 0.2, 5, 8, 18, above=100_000), Rates(2, 0.1, 2.5, 4, 10)))


@st.composite
def priced(draw):
    context = draw(st.sampled_from([5_000, 21_000, 90_000, 200_001, 215_000, 400_000]))
    request = PricedRequest(
        RecordedRequest(),
        context,
        previous=0,
        previous_output=0,
        pause=draw(st.sampled_from([5, 5, 400])),
        lifetime=300,
        read=context * draw(st.sampled_from([0, 0.1, 0.95, 1])),
        passes=draw(st.sampled_from([1, 1, 2])),
        fresh_share=draw(st.sampled_from([0, 0.25])),
        hour_share=draw(st.sampled_from([0, 0.75])),
        output=draw(st.integers(0, 900)),
        markup=draw(st.sampled_from([1, 1.1])),
        fees=draw(st.sampled_from([0, 0.02])),
    )
    return request.on(OLD, context)


@given(st.lists(priced(), max_size=8), st.sampled_from([0, 1, 12_000, LARGEST_CUT]))
def test_a_cut_costs_the_same_with_the_routine_requests_summed(requests, cut):
    routine = Routine(requests, LARGEST_CUT)
    replayed = [replace(it, read=0) if it.pause == 400 else it for it in requests]

    for end in range(len(requests) + 1):
        one_by_one = cost_at(replayed[:end], own_sizes(replayed[:end]), cut)
        assert routine.cost_before(end, replayed, cut) == approx(one_by_one)


@given(st.lists(priced(), max_size=8), st.booleans())
def test_another_tariff_costs_what_repricing_each_request_gives(requests, writes_all):
    written = [replace(it, fresh_share=0) for it in requests] if writes_all else requests

    expected = cost_of(it.on(NEW, it.context) for it in written)

    assert cost_on(NEW, requests, writes_all=writes_all) == approx(expected)


@pytest.mark.skipif(sys.platform == "win32", reason="commands run in a process of their own")
@pytest.mark.parametrize("lifetime", [300, 3600])
def test_a_replay_from_the_first_reshaped_request_equals_one_from_the_start(
    machine, audit, monkeypatch, lifetime
):
    rng = random.Random(lifetime)
    for _ in range(6):
        pauses = rng.choices([10, 900, 5000], weights=[20, 2, 1], k=rng.randint(5, 70))
        moves = [Move(rng.randint(500, 7000), pause=pause) for pause in pauses]
        record(machine.home, "claude", moves, prefix=60_000, lifetime=lifetime)
    skipping = audit("claude")
    for remembered in machine.home.rglob("audit-*.bin"):
        remembered.unlink()
    starts = []
    monkeypatch.setattr(savings, "first_reshaped", lambda *_: starts.append(0) or 0)

    whole = audit("claude")

    assert starts and any(point["saving_usd"] for point in whole["compaction_curve"])
    for name, lever in whole["levers"].items():
        for key in ("low_usd", "saving_usd", "high_usd"):
            assert skipping["levers"][name][key] == approx(lever[key], abs=1e-6)
    assert skipping["compaction_curve"] == list(map(approx, whole["compaction_curve"]))
