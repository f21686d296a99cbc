"""A model that has a cheaper successor, and an effort above the model's default."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from operator import attrgetter

from tokenmax.audit.costs import cost_of, cost_on
from tokenmax.audit.decisions import Decision, setting, steps_of
from tokenmax.audit.ledger import Conversation, PricedRequest
from tokenmax.audit.proposals import Review
from tokenmax.audit.savings import Saving
from tokenmax.audit.tariffs import version_of
from tokenmax.report.formats import percent, plural

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
LATEST = 5  # A habit that none of so many last conversations shows has been given up.


def superseded(review: Review) -> Iterator[Decision]:
    """One for each successor. The agent chooses its subagents' models, so those alone count not."""
    tariffs, steps = review.evidence.tariffs, steps_of(review.setup.everywhere)
    uses: dict[str, list[Conversation]] = defaultdict(list)
    for each in sorted(review.main, key=_end):
        for model in {tariff.model for tariff in each.tariffs}:
            uses[model].append(each)
    lines: dict[str, list[str]] = defaultdict(list)
    for model in sorted(uses):
        if model not in tariffs.stand_ins and (successor := steps.successor(model)):
            lines[successor].append(model)
    for successor, models in lines.items():
        old = [model for model in models if version_of(model) < version_of(successor)]
        if not (old := [model for model in old if _is_cheaper(review, successor, model)]):
            continue
        last = max((uses[model][-1] for model in old), key=_end)
        here = steps_of(review.setup.at(last.folder))
        chosen = here.chosen_model()
        named = here.settings.model() if chosen else successor
        is_pinned = here.successor(named) == successor and (
            version_of(named) < version_of(successor)
        )
        since = (_end(uses[model][0]) for model in models if model not in old)
        has_moved_on = min(since, default=0) > _end(last) or (chosen and chosen.value == successor)
        if has_moved_on and not is_pinned:
            continue
        step = setting(chosen, successor) if chosen and is_pinned else here.use_model(successor)
        yield _repriced(review, old, successor, step)


def _is_cheaper(review: Review, successor: str, model: str) -> bool:
    now = review.ledger.requests.time[-1]
    new, old = (review.evidence.tariffs.at(it, "", now).base for it in (successor, model))
    return 0 < new.input + new.cache_read < old.input + old.cache_read


def _repriced(review: Review, old: list[str], successor: str, step: str) -> Decision:
    tariffs, steps = review.evidence.tariffs, steps_of(review.setup.everywhere)
    recounts = {model: steps.recount(model) for model in old}
    cost = same = most = 0.0
    for each in review.ledger.conversations:
        for tariff, group in groupby(each.requests, attrgetter("tariff")):
            if tariff and tariff.model in recounts:
                # At today's prices, for the successor may be younger than the request.
                other, rates = tariffs.at(successor, tariff.tier, math.inf), tariff.base
                requests = list(group)
                new = cost_on(other, requests)
                cost, same = cost + cost_of(requests), same + new
                if rates.cache_write_5m == rates.input:  # Its successor may charge for a write.
                    new = cost_on(other, requests, writes_all=True)
                most += new * recounts[tariff.model]
    finding = f"{successor} supersedes {', '.join(old)}: the same tokens at its price"
    finding += (
        ", or up to a third more, as its tokenizer counts." if max(recounts.values()) > 1 else "."
    )
    saving = Saving(cost - most, cost - same, cost - same)
    return Decision("model", ", ".join(old), cost, saving, finding, step, successor)


def raised_efforts(review: Review) -> Iterator[Decision]:
    """No replay can tell how much less a model would think, so the figure is a what-if."""
    at = cache(lambda folder: steps_of(review.setup.at(folder)))

    @cache
    def raised(folder: str, model: str, recorded: str) -> str:
        """The level, if it is above the default. Older transcripts do not record it."""
        chosen = at(folder).chosen_effort(model)
        level = recorded or (str(chosen.value) if chosen else "")
        return level if _rank(level) > _rank(at(folder).default_effort(model)) >= 0 else ""

    found: dict[str, list[PricedRequest]] = defaultdict(list)
    last: tuple[Conversation, str] | None = None
    for each in sorted(review.ledger.conversations, key=_end):
        recorded, seen = "", {"", *each.thread.efforts.values()}
        if not any(raised(each.folder, it.model, level) for it in each.tariffs for level in seen):
            continue
        for position, request in enumerate(each.requests):
            recorded = each.thread.efforts.get(position, recorded)
            if request.tariff and (level := raised(each.folder, request.tariff.model, recorded)):
                found[level].append(request)
                last = last if each.thread.is_subagent else (each, request.tariff.model)
    if not last:
        return
    conversation, model = last
    steps, latest = at(conversation.folder), sorted(review.main, key=_end)[-LATEST:]
    chosen, default = steps.chosen_effort(model), steps.default_effort(model)
    is_set = chosen and _rank(str(chosen.value)) > _rank(default)
    is_capped = 0 <= _rank(str(review.setup.now("effort"))) <= _rank(default)
    if is_capped or not (is_set or conversation in latest):
        return
    requests = [request for level in found.values() for request in level]
    cost = cost_of(requests)
    thinking = sum(min(it.recorded.thinking, it.output) * it.output_price for it in requests)
    levels = ", ".join(sorted(found, key=_rank))
    finding = (
        f"{plural(len(requests), 'request')} ran at {levels}, above the default ({default} on "
        f"{model}). Thinking is {percent(thinking / (cost or 1), 0)} of their cost, and the figure "
        "is for half of that. Fewer steps could save more; hard problems get less thought."
    )
    step = setting(chosen, default) if chosen and is_set else steps.use_effort(default)
    yield Decision(
        "effort", levels, cost, Saving(0, thinking / 2, thinking), finding, step, default
    )


def _rank(level: str) -> int:
    return EFFORTS.index(level) if level in EFFORTS else -1


def _end(conversation: Conversation) -> float:
    return conversation.requests[-1].recorded.time
