"""The context of each request, with other compactions, with results capped, or with prunes."""

import math
from collections.abc import Container

from tokenmax.audit.assumptions import Assumptions
from tokenmax.audit.causes import DENSEST
from tokenmax.audit.costs import Size
from tokenmax.audit.ledger import Conversation, PricedRequest
from tokenmax.audit.pauses import CHARACTERS_PER_TOKEN, LEAST_PRUNED, Bulk
from tokenmax.history.events import Compaction

# What the model writes in a request that only fetches something again.
FETCH_OUTPUT_TOKENS = 150
# An agent does not compact over and over: what it keeps and reads again fills at most this share
# of the room, and a compaction that would free fewer tokens than these is left out.
MOST_REFILLED, LEAST_GAIN = 0.7, 10_000
# A compaction comes a little before its limit, for the agent counts the results in hand too.
NEAR_LIMIT = 0.7
# Into a pause, when an idle agent compacts: its cache of an hour still holds.
IDLE_SECONDS = 54 * 60.0


class Reshaping:
    """Takes one conversation's requests in order. `extra` is the cost of the requests that it adds.

    Contexts here still hold the whole prefix, of which `cut` tokens are not paid for.
    """

    def __init__(
        self, conversation: Conversation, cut: float, assumed: Assumptions, bulk: Bulk | None
    ) -> None:
        self.prefix, self.cut, self.assumed, self.bulk = conversation.prefix, cut, assumed, bulk
        self.summary_share, self.growth = conversation.thread.summary_share, conversation.growth
        self.extra = 0.0
        # By position, for each compaction that it adds: the tokens that the call did not find in
        # the cache. None for an idle one.
        self.compactions: dict[int, float | None] = {}
        self._forget(0)

    def sizes(
        self,
        requests: list[PricedRequest],
        first: int,
        limit: float,
        undo_from: float,
        cap: float,
        idle_from: float,
        prune_at: Container[int],
        undoes_prunes: bool,
    ) -> list[Size]:
        """Of the requests from `first` on. Nothing must have been due before that one."""
        prefix, assumed, sizes = self.prefix, self.assumed, []
        trigger, has_cap = limit + self.cut, cap < math.inf
        room = max(trigger - prefix, 0) * MOST_REFILLED
        restart = prefix + min(assumed.kept + assumed.reread, room)
        offset = 0.0  # The replayed context less the real one.
        for at, request in enumerate(requests[first:], first):
            recorded, read, before = request.recorded, request.read, request.previous + offset
            is_idle = request.pause > IDLE_SECONDS and before - self.cut >= idle_from
            if recorded.is_pruned and undoes_prunes:
                offset += self._undo_prune(request)
            elif not recorded.compaction:
                if offset and request.context < request.previous > prefix:
                    offset *= max(request.context - prefix, 0) / (request.previous - prefix)
                if offset and read > prefix:  # What is gone, or back, lies right after the prefix.
                    read = read + offset if read + offset > prefix else prefix
                if has_cap and recorded.long_results and max(recorded.long_results) > cap:
                    offset -= self._cap(request, cap, request.context + offset)
                if recorded.is_pruned:
                    before = min(before, request.context + offset)
                    self._forget(at)
                elif at in prune_at and not is_idle and (gone := self._prune(request, at, before)):
                    offset, before, read = offset - gone, before - gone, min(read, prefix)
            elif recorded.compaction == Compaction.AUTOMATIC and request.previous >= undo_from:
                self._undo(request)
                before = max(before - assumed.reread, prefix)
                is_idle = is_idle and before - self.cut >= idle_from
                offset = before + self.growth - request.context
                read = before if request.is_warm else min(read, prefix)
            else:
                offset = before = 0.0
                self._forget(at)
            context = request.context + offset
            if (context > trigger or is_idle) and before > restart + LEAST_GAIN:
                # The newest results stay, however large they are.
                context = restart + max(context - before - assumed.kept, 0)
                missed = self._compact(request, before, before if is_idle else read, context)
                self.compactions[at] = None if is_idle else missed
                self._forget(at)
                read, offset = min(read, prefix * assumed.prefix_cached), context - request.context
                # From here on the agent keeps its own schedule, so the real ones do not come.
                undo_from = min(undo_from, limit * NEAR_LIMIT)
            sizes.append((context, read))
        return sizes

    def _compact(self, request: PricedRequest, before: float, read: float, after: float) -> float:
        """The call finds the cache as this request did. Reading again takes requests of its own."""
        missed = 0 if read > (self.prefix + before) / 2 else before - read
        self.extra += self.call(request, before - self.cut, missed)
        self.extra += self.assumed.extra_requests * _fetch(request, after - self.cut)
        return 0 if self.summary_share else min(missed, before - self.cut)

    def _forget(self, at: int) -> None:
        """Up to which positions calls and thinking are gone, and the tokens that came back."""
        self.calls_gone, self.thinking_gone, self.fetched = at, at, 0.0

    def _prune(self, request: PricedRequest, at: int, before: float) -> float:
        """The tokens that go and do not come back."""
        assert self.bulk
        bulk, first = self.bulk, self.calls_gone
        last = max(bulk.last_old(at), first)
        fetched = self.fetched * (last > first)
        thinking = bulk.thinking[at] - bulk.thinking[self.thinking_gone]
        if bulk.guessed[last] - bulk.guessed[first] + fetched + thinking < LEAST_PRUNED:
            return 0
        results = bulk.results[last] - bulk.results[first] + fetched
        gone = min(
            results + bulk.inputs[last] - bulk.inputs[first] + thinking, before - self.prefix
        )
        if gone <= 0:
            return 0
        back, cost = self._read_again(request, min(results, gone), before - gone - self.cut)
        self.extra += cost
        self.calls_gone, self.thinking_gone = last, at
        self.fetched += back - fetched
        return gone - back

    def _undo_prune(self, request: PricedRequest) -> float:
        """The tokens by which a real one left the context smaller, after what was read again."""
        whole = request.previous + request.previous_output
        gone = max(whole + request.recorded.characters / CHARACTERS_PER_TOKEN - request.context, 0)
        back, cost = self._read_again(request, gone, request.context)
        self.extra -= cost
        return gone - back

    def _read_again(
        self, request: PricedRequest, results: float, context: float
    ) -> tuple[float, float]:
        """Tokens, and the cost of the requests for them: at most as after a compaction."""
        assumed = self.assumed
        if not (back := min(results * assumed.pruned_again, assumed.reread)):
            return 0, 0
        return back, assumed.extra_requests * back / assumed.reread * _fetch(
            request, context + back
        )

    def _undo(self, request: PricedRequest) -> None:
        """Takes back what a real compaction cost, also where no transcript has its call."""
        self.extra -= request.call_cost or self.call(request, request.previous, 0)
        self.extra -= self.assumed.extra_requests * _fetch(request, request.context)
        self.extra -= self.assumed.reread * request.new_price

    def call(self, request: PricedRequest, context: float, missed: float) -> float:
        if self.summary_share:
            context = missed = max(context + self.cut - self.prefix, 0) * self.summary_share
        request, missed = request.at(context), min(missed, context)
        reading = (context - missed) * request.read_price + missed * request.new_price
        return reading + self.assumed.summary * request.output_price

    def _cap(self, request: PricedRequest, cap: float, context: float) -> float:
        """The tokens that stay out. Fetching a cut result whole takes one more request."""
        recorded, again = request.recorded, self.assumed.asked_again
        over = [size - cap for size in recorded.long_results if size > cap]
        self.extra += min(len(over) * again, 1) * _fetch(request, context - self.cut)
        # Some of the growth is the last reply, whose count is known.
        growth = max(request.context - request.previous - request.previous_output, 0)
        return sum(over) * min(growth / recorded.characters, 1 / DENSEST) * (1 - again)


def _fetch(request: PricedRequest, context: float) -> float:
    request = request.at(context)
    return context * request.read_price + FETCH_OUTPUT_TOKENS * request.output_price
