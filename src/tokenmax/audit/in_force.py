"""What each lever that tokenmax set has saved: the history since, replayed without it."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.audit import effects
from tokenmax.audit.assumptions import calibrate
from tokenmax.audit.case import Case
from tokenmax.audit.ledger import HOUR, Conversation, Ledger, join
from tokenmax.audit.replay import Change, Effect, Replays, Saving
from tokenmax.audit.reshape import NEAR_LIMIT
from tokenmax.engine.plan.levers import InForce
from tokenmax.history.columns import Columns
from tokenmax.history.window import Window
from tokenmax.report.formats import compact


class Outcome(NamedTuple):
    value: Any
    since: float
    project: str | None
    first: float | None  # The times of the requests that the saving is for.
    last: float | None
    requests: int
    saving: Saving | None  # Net, so it may be negative.
    reason: str  # Why there is no figure.
    is_ignored: bool = False

    @property
    def is_loss(self) -> bool:
        return self.saving is not None and self.saving.middle <= -0.005


def outcomes(case: Case, history: Columns, window: Window) -> dict[str, Outcome]:
    """The window's start does not count here: a lever is judged on all that remains of its time.

    Of a lever that is set in several places, the widest that the window touches is shown.
    """
    shown: dict[str, InForce] = {}
    for lever in sorted(case.settings.in_force, key=lambda each: (bool(each.project), each.since)):
        project, folder = lever.project, window.folder
        if (
            not project
            or not folder
            or project.is_relative_to(folder)
            or folder.is_relative_to(project)
        ):
            shown.setdefault(lever.name, lever)
    # One run of `tune` sets several levers at once, and they share its replays.
    replays: dict[tuple[float, Path | None], Replays] = {}
    found = {}
    for name, lever in shown.items():
        if (key := (lever.since, lever.project)) not in replays:
            requests = history.within(window._replace(since=lever.since))
            requests = requests.within(Window(folder=lever.project))
            ledger = join(requests, case.threads, case.tariffs, case.facts.cache_seconds)
            own = calibrate(ledger)
            replays[key] = Replays(ledger, (own if own.is_own else case.calibration).assumptions)
        found[name] = _outcome(case, lever, replays[key], history.between(0, lever.since))
    return found


def _outcome(case: Case, lever: InForce, replays: Replays, earlier: Columns) -> Outcome:
    ledger, times = replays.ledger, replays.ledger.requests.time
    where = lever.value, lever.since, str(lever.project) if lever.project else None
    if not any(each.start >= lever.since for each in ledger.conversations):
        return Outcome(*where, None, None, 0, None, "No conversation has begun since it was set.")
    dates = times[0], times[-1], len(times)
    if lever.name == "compact-at" and (peak := _unchecked_peak(lever, ledger)):
        return Outcome(*where, *dates, None, f"A context has since grown to {compact(peak)}.", True)
    without = _without(case, lever, ledger, earlier)
    if isinstance(without, str):
        return Outcome(*where, *dates, None, without)

    def effect(conversation: Conversation, change: Change) -> Change:
        # An agent reads its settings when it starts.
        return without(conversation, change) if conversation.start >= lever.since else change

    return Outcome(*where, *dates, replays.saving([], against=[effect]), "")


def _unchecked_peak(lever: InForce, ledger: Ledger) -> float:
    """Of the newest conversation that reached the limit, if that went on far beyond it."""
    for each in reversed(ledger.conversations):
        if each.start < lever.since or each.thread.is_subagent:
            continue
        if each.peak > lever.value * effects.OVERSHOOT:
            return each.peak
        if each.peak > lever.value * NEAR_LIMIT and any(t.step.compaction for t in each.turns):
            return 0
    return 0


def _without(case: Case, lever: InForce, ledger: Ledger, earlier: Columns) -> Effect | str:
    """The effect of taking the lever back, or why that cannot be replayed."""
    facts, value = case.facts, lever.value
    match lever.name:
        case "compact-at":
            return effects.compact_later(facts, value)
        case "lean" if lever.name in case.levers:
            dropped = case.levers[lever.name].dropped(value).values()
            return effects.shrink_prefix(facts, lambda each: -effects.withheld_bytes(dropped, each))
        case "short-prompt":
            return effects.shrink_prefix(facts, lambda each: -facts.long_prompt_bytes(each.model))
        case "quiet-skills":
            return _described_again(case, lever)
        case "cache-ttl":
            return effects.cache_for(_lifetime_before(earlier, value))
        case "side-model":
            parents = {
                each.session: each.model
                for each in ledger.conversations
                if not each.thread.is_subagent
            }
            return effects.delegate(
                case.tariffs, lambda each: parents.get(each.session), to_cheaper=False
            )
        case "standard-tier":
            models = map(earlier.names.__getitem__, earlier.model)
            tiers = dict(zip(models, earlier.tier, strict=True))  # The last of each model.
            if not tiers:
                return "No earlier transcript shows which tier you would be on."
            return effects.on_tier(
                case.tariffs, lambda tariff: tariff.tier or tiers.get(tariff.model, "")
            )
        case "output-cap":
            return "The transcripts do not hold what was cut."
    return "It changes the answers, which no replay can price."


def _lifetime_before(earlier: Columns, value: str) -> str:
    """What the last requests before it used, else the other of the two."""
    hour, short = sum(earlier.cache_write_1h[-200:]), sum(earlier.cache_write_5m[-200:])
    is_hour = hour > short if hour or short else effects.LIFETIMES[value] != HOUR
    return "1h" if is_hour else "5m"


def _described_again(case: Case, lever: InForce) -> Effect | str:
    before: dict[str, int] = {}
    for thread in case.threads:
        if (thread.steps[0].time if thread.steps else math.inf) < lever.since:
            before |= thread.offered.get("skills", {})
    if not before:
        return "No earlier transcript shows the skills' descriptions."
    quiet = case.unused_skills() if lever.value is True else set(lever.value)

    def size(conversation: Conversation) -> int:
        now = conversation.thread.offered.get("skills", {})
        return -sum(max(before.get(name, 0) - now[name], 0) for name in quiet.intersection(now))

    return effects.shrink_prefix(case.facts, size)
