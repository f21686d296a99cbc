"""For each lever: the value to consider, what it would do, and what the history says of it."""

import math
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from tokenmax.audit import effects
from tokenmax.audit.case import Case
from tokenmax.audit.causes import Causes
from tokenmax.audit.ledger import FIVE_MINUTES, HOUR, Conversation
from tokenmax.audit.replay import Effect, Replays, Saving
from tokenmax.recipes.levers import Lever, kept
from tokenmax.report.formats import compact, dollars, percent, plural

COMPACT_AT, CACHE_TTL = "compact-at", "cache-ttl"
# Of the bill. A lever that trades something away must save this much at its low figure.
WORTH_IT = 0.02
# A later compaction loses less detail, so it wins unless an earlier one saves this much more.
# Being under WORTH_IT, it also keeps a second `tune` from moving the limit again.
CLOSE_ENOUGH = 0.01
EARLIEST_ADVISED = 150_000
CURVE = (100_000, 125_000, 150_000, 175_000, 200_000, 250_000, 300_000, 350_000)
RECENT_CONVERSATIONS = 5
# Fewer requests than these say nothing of how a person pauses.
ENOUGH_FOR_A_HABIT = 10


class Policy(Enum):
    """When `tune` sets a lever by itself."""

    ALWAYS = auto()
    IF_WORTH_IT = auto()
    OFFER = auto()
    NEEDLESS = auto()  # The user's own settings do it already.


class Proposal(NamedTuple):
    value: Any
    effect: Effect | None  # None where it cannot be replayed.
    finding: str
    policy: Policy = Policy.OFFER
    gain: Saving | None = None  # What decides whether it is worth it.
    present: Effect | None = None  # What the agent does in its place now, compaction aside.


class Proposer:
    """`longer` makes the replays of the history from its start, if the window begins later."""

    def __init__(
        self, case: Case, replays: Replays, causes: Causes, longer: Callable[[], Replays | None]
    ) -> None:
        self.case, self.replays, self.causes, self.longer = case, replays, causes, longer
        self.ledger, self.settings = replays.ledger, case.settings
        self.bill = self.ledger.cost
        self.can_replay = bool(self.ledger.conversations and self.bill)
        self.main = [each for each in self.ledger.conversations if not each.thread.is_subagent]
        limit = self.settings.now(COMPACT_AT)
        self.limit = limit if type(limit) is int and limit > 0 else None
        # How the agent compacts now, and how it will once `tune` has run.
        self.now = (
            effects.compact_at(self.limit) if self.limit else effects.compact_by_default(case.facts)
        )
        self.tuned = self.now
        windows = map(case.facts.compacts_at, {each.model for each in self.ledger.conversations})
        self.default_limit = min((limits[-1] for limits in windows if limits), default=math.inf)

    def proposals(self, chosen: Mapping[str, Any]) -> dict[str, Proposal]:
        """The limit comes first, for whether another lever is worth it depends on it."""
        levers = sorted(self.case.levers.values(), key=lambda lever: lever.name != COMPACT_AT)
        return {lever.name: self._propose(lever, chosen.get(lever.name)) for lever in levers}

    def curve(self) -> dict[int, Saving]:
        """Against the history as it ran, for each limit below the agent's own."""
        if COMPACT_AT not in self.case.levers or not self.can_replay:
            return {}
        limits = (limit for limit in CURVE if limit < self.default_limit)
        return {limit: self.replays.saving([effects.compact_at(limit)]) for limit in limits}

    def _propose(self, lever: Lever, asked: Any) -> Proposal:
        value = asked or self.settings.ours.get(lever.name) or lever.default
        if not self.can_replay:
            return self._without_replay(lever, value)
        if lever.name in (COMPACT_AT, CACHE_TTL):  # These two choose for themselves.
            return (self._compact_at if lever.name == COMPACT_AT else self._cache_ttl)(lever, asked)
        propose: Callable[[Lever, Any], Proposal] | None = {
            "lean": self._lean,
            "quiet-skills": self._quiet_skills,
            "side-model": self._side_model,
            "effort": self._effort,
            "standard-tier": self._standard_tier,
            "short-prompt": self._short_prompt,
            "output-cap": self._output_cap,
        }.get(lever.name)
        return propose(lever, value) if propose else Proposal(value, None, "It cannot be replayed.")

    def _without_replay(self, lever: Lever, value: Any) -> Proposal:
        why = "there is no history to go by"
        if self.case.threads:
            why = "no request falls in these dates, and --since goes further back"
        if self.ledger.requests:
            why = "no transcript remains of these requests" if self.bill else "no model has a price"
        policy = Policy.OFFER
        if lever.features:
            lean = self._lean(lever, value)
            value, policy = lean.value, lean.policy
        elif lever.name == COMPACT_AT and value == lever.default and not self.limit:
            policy = Policy.ALWAYS
        is_general = policy == Policy.ALWAYS
        return Proposal(
            value, None, f"{'A general default' if is_general else 'No figure'}: {why}.", policy
        )

    def _compact_at(self, lever: Lever, value: int | None) -> Proposal:
        def gain(limit: int) -> Saving:
            return self.replays.saving([effects.compact_at(limit)], against=[self.now])

        latest = min(self.limit or math.inf, self.default_limit)
        if not value:
            lows = {limit: gain(limit).low for limit in CURVE if EARLIEST_ADVISED <= limit < latest}
            best = max(lows.values(), default=0)
            least = max(best - CLOSE_ENOUGH * self.bill, WORTH_IT * self.bill)
            good = (limit for limit, low in lows.items() if low >= least)
            value = max(good, default=self.limit or int(lever.default))
        over = sum(each.peak > value for each in self.main)
        total = plural(len(self.main), "conversation")
        finding = f"{over or 'None'} of {total} passed {compact(value)} tokens."
        effect = effects.compact_at(value)
        if not EARLIEST_ADVISED <= value <= latest:
            bound = (
                f"under {compact(EARLIEST_ADVISED)}"
                if value < EARLIEST_ADVISED
                else "later than now"
            )
            return Proposal(value, effect, f"{finding} `tune` never chooses a limit {bound}.")
        is_free = lever.name not in self.settings.own | self.settings.outranked
        if is_free and gain(value).low >= WORTH_IT * self.bill:
            self.tuned = effect
        return Proposal(value, effect, finding, Policy.IF_WORTH_IT, gain(value))

    def _lean(self, lever: Lever, value: Any) -> Proposal:
        used = self.case.used
        keep = [
            name
            for name, feature in lever.features.items()
            if name in self.settings.configured
            or name in kept(value)
            or used["tools"].intersection(feature.tools)
            or used["skills"].intersection(feature.skills)
        ]
        value = self.settings.ours.get(lever.name) or ({"keep": sorted(keep)} if keep else True)
        if not (features := lever.dropped(value)):
            return Proposal(value, None, "You use all that it would drop.")
        gone = () if lever.name in self.settings.ours else self.settings.switched_off
        if not (dropped := [it for name, it in features.items() if name not in gone]):
            return Proposal(value, None, "Your own settings drop all that.", Policy.NEEDLESS)
        tokens = sum(feature.bytes for feature in dropped) / self.case.facts.bytes_per_token
        finding = f"Takes about {compact(round(tokens, -2))} tokens off every request."
        if keep:
            finding += f" Keeps what you use: {', '.join(keep)}."
        effect = self._shrink(lever, lambda each: effects.offered_bytes(dropped, each))
        return Proposal(value, effect, finding, Policy.ALWAYS)

    def _shrink(self, lever: Lever, size: Callable[[Conversation], float]) -> Effect:
        """Conversations begun with the lever in force have had its effect."""
        since = self.settings.since(lever.name)
        return effects.shrink_prefix(
            self.case.facts, lambda each: size(each) * (each.start < since)
        )

    def _cache_ttl(self, lever: Lever, asked: str | None) -> Proposal:
        writing = [each for each in self.main if each.lifetimes]  # In the order of their ends.
        if not writing:
            return Proposal(asked or lever.default, None, "No request wrote to the cache.")
        present = self.settings.now(lever.name)
        if present not in lever.choices:
            recent = [HOUR in each.lifetimes for each in writing[-RECENT_CONVERSATIONS:]]
            present = "1h" if 2 * sum(recent) >= len(recent) else "5m"
        value = asked or next(choice for choice in lever.choices if choice != present)
        now, effect = effects.cache_for(present), effects.cache_for(value)
        gain = self.replays.saving([self.tuned, effect], against=[self.tuned, now])
        if (
            not asked
            and self.settings.now(lever.name) == present
            and gain.low < WORTH_IT * self.bill
        ):
            value, effect = present, now
        turns = (turn for each in self.main for turn in each.turns if turn.passes)
        pauses = plural(sum(FIVE_MINUTES < turn.pause <= HOUR for turn in turns), "pause")
        finding = f"Your cache lasts {present}, and {pauses} took 5 to 60 minutes."
        if gain.low >= WORTH_IT * self.bill and (doubt := self._doubt(effect, now)):
            return Proposal(value, effect, f"{finding} {doubt}", present=now)
        return Proposal(value, effect, finding, Policy.IF_WORTH_IT, gain, now)

    def _doubt(self, effect: Effect, now: Effect) -> str:
        """The wrong lifetime costs more than the right one saves, so a few days do not decide."""
        if sum(len(each.turns) for each in self.main) < ENOUGH_FOR_A_HABIT:
            return "That is too few requests to go by."
        if longer := self.longer():
            loss = -longer.saving([self.tuned, effect], against=[self.tuned, now]).middle
            if loss > 0:
                return f"Over all of your history, this would have cost {dollars(loss)}."
        return ""

    def _quiet_skills(self, lever: Lever, value: Any) -> Proposal:
        if not any("skills" in each.thread.offered for each in self.main):
            return Proposal(value, None, "These transcripts do not list the skills on offer.")
        unused = self.case.unused_skills() if value is True else set(value)

        def size(conversation: Conversation) -> int:
            return effects.described_bytes(conversation.thread.offered.get("skills", {}), unused)

        finding = f"{plural(len(unused), 'skill')} of yours on offer and never used."
        return Proposal(value, effects.shrink_prefix(self.case.facts, size), finding)

    def _side_model(self, lever: Lever, value: str) -> Proposal:
        model = self.case.facts.side_models.get(value, value)
        if not self.case.tariffs.at(model, "", math.inf).ladder:
            return Proposal(value, None, f"There is no price for {model}.")
        if len(self.main) == len(self.ledger.conversations) and any(
            each.thread.delegations for each in self.main
        ):
            return Proposal(value, None, "Your subagents' transcripts are gone.")
        finding = f"Subagents and side requests cost {dollars(self.causes.dollars['subagents'])}."
        return Proposal(
            value, effects.delegate(self.case.tariffs, lambda _: model, to_cheaper=True), finding
        )

    def _effort(self, lever: Lever, value: Any) -> Proposal:
        share = percent(self.causes.thinking / (self.bill or 1), 0)
        finding = f"Thinking is {share} of the bill. No replay can price other answers."
        return Proposal(value, None, finding)

    def _standard_tier(self, lever: Lever, value: Any) -> Proposal:
        tariffs = self.case.tariffs
        dearer = {tariff for tariff in set(self.ledger.tariffs) if tariffs.is_surcharged(tariff)}
        number = sum(tariff in dearer for tariff in self.ledger.tariffs) if dearer else 0
        effect = effects.on_tier(tariffs, lambda tariff: "" if tariff in dearer else tariff.tier)
        return Proposal(value, effect, f"{plural(number, 'request')} went through a dearer tier.")

    def _short_prompt(self, lever: Lever, value: Any) -> Proposal:
        size = self.case.facts.long_prompt_bytes
        older = sum(bool(size(each.model)) for each in self.main)
        finding = f"{plural(older, 'conversation')} had the long prompt."
        finding += f" {lever.warning}" * bool(older)
        return Proposal(value, self._shrink(lever, lambda each: size(each.model)), finding)

    def _output_cap(self, lever: Lever, value: int) -> Proposal:
        long = (each for each in self.ledger.conversations if each.longest_result > value)
        steps = (turn.step for each in long for turn in each.turns if turn.passes)
        number = sum(size > value for step in steps for size in step.long_results)
        finding = f"It would have cut {plural(number, 'result')}."
        return Proposal(value, effects.cap_output(value), finding)
