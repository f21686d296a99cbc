"""What each lever that tokenmax set has saved: the history since, replayed without it."""

from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.audit.assumptions import Range, calibrate
from tokenmax.audit.evidence import Evidence, LeverPeriod
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.levers import replay_of
from tokenmax.audit.pauses import PingTally
from tokenmax.audit.proposals import Review
from tokenmax.audit.replay import Variation
from tokenmax.audit.savings import Replays, Saving
from tokenmax.engine.plan.levers import InForce
from tokenmax.history.window import Window

UNUSED = "No conversation has begun since it was set."
GONE = "The transcripts since are gone. `tokenmax bench` compares their counts."


class LeverResult(NamedTuple):
    value: Any
    since: float
    project: str | None
    first: float | None  # The times of the requests that the saving is for.
    last: float | None
    requests: int
    saving: Saving | None  # Net, so it may be negative.
    reason: str  # Why there is no figure.
    is_ignored: bool = False
    harm: str = ""  # What it does to the work, money aside.
    expected: Saving | None = None  # On the window's history, while it has saved nothing.
    pings: PingTally | None = None


def outcomes(evidence: Evidence, assumed: Range) -> dict[str, LeverResult]:
    """The window's start does not count here: a lever is judged on all that remains of its time.

    Of a lever that is set in several places, the widest that the window touches is shown.
    """
    shown: dict[str, InForce] = {}
    for lever in sorted(evidence.setup.in_force, key=lambda each: (bool(each.project), each.since)):
        one, other = lever.project, evidence.window.folder
        if not (one and other) or one.is_relative_to(other) or other.is_relative_to(one):
            shown.setdefault(lever.name, lever)
    # One run of `tune` sets several levers at once, and they share its replays.
    replays: dict[tuple[float, Path | None], Replays] = {}
    found = {}
    for name, lever in shown.items():
        if (key := (lever.since, lever.project)) not in replays:
            requests = evidence.history.within(evidence.window._replace(since=lever.since))
            ledger = evidence.ledger_of(requests.within(Window(folder=lever.project)))
            own = calibrate(ledger)
            replays[key] = Replays(ledger, own.assumptions if own.is_own else assumed)
        # An agent reads its settings when it starts, and a transcript may not show a resume.
        begun_since = 0 if replay_of(name).is_recorded else lever.since
        period = LeverPeriod(evidence, lever, replays[key].ledger, begun_since)
        found[name] = _outcome(period, replays[key])
    return found


def with_expectations(found: dict[str, LeverResult], review: Review) -> dict[str, LeverResult]:
    """For a lever that has yet to save: what the audit would offer for it, were it not set."""
    waiting = [
        name
        for name, it in found.items()
        if name in review.setup.ours and not (it.is_ignored or (it.saving and any(it.saving)))
    ]
    if not (waiting and review.can_replay):
        return found
    setup, expected = review.setup.untuned(), {}
    before = Review(review.evidence._replace(setup=setup), review.replays, review.causes)
    before.today = {name: it(before) for name in setup.levers if (it := replay_of(name).today)}
    for name in waiting:
        if effect := replay_of(name).propose(before, setup.levers[name], found[name].value).effect:
            expected[name] = before.gain({name: effect})
    vars(before).clear()  # Its effects refer back to it.
    return {name: it._replace(expected=expected.get(name)) for name, it in found.items()}


def _outcome(period: LeverPeriod, replays: Replays) -> LeverResult:
    lever, replay = period.lever, replay_of(period.lever.name)
    # `bench` and `install` keep a request's counters, but not what entered its context.
    bare = {side.row for side in period.ledger.sides if side.cause == "unexplained"}
    times = [time for row, time in enumerate(period.ledger.requests.time) if row not in bare]
    where = lever.value, lever.since, str(lever.project) if lever.project else None
    if not period.conversations:
        return LeverResult(*where, None, None, 0, None, GONE if bare else UNUSED)
    dates = times[0], times[-1], len(times)
    if sign := replay.disobeyed(period):
        return LeverResult(*where, *dates, None, sign, is_ignored=True)
    without = replay.without(period)
    if isinstance(without, str):
        return LeverResult(*where, *dates, None, without)

    def effect(conversation: Conversation, change: Variation) -> Variation:
        return without(conversation, change) if conversation.start >= period.begun_since else change

    saving = replays.saving([], against=[effect])
    return LeverResult(
        *where, *dates, saving, "", harm=replay.harm(period), pings=replay.tally(period)
    )
