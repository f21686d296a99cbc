"""The context of each request, had compactions come at another size or results been capped."""

import math
from statistics import median

from tokenmax.audit.assumptions import Assumptions
from tokenmax.audit.causes import DENSEST
from tokenmax.audit.ledger import PricedRequest
from tokenmax.history.events import Compaction

# What the model writes in a request that only fetches something again.
FETCH_OUTPUT_TOKENS = 150
# An agent does not compact over and over: what it keeps and reads again fills at most this share
# of the room, and a compaction that would free fewer tokens than these is left out.
MOST_REFILLED, LEAST_GAIN = 0.7, 10_000
# A compaction comes a little before its limit, for the agent counts the results in hand too.
NEAR_LIMIT = 0.7
# Into a pause, when an idle agent compacts: its cache of an hour still holds.
IDLE_SECONDS = 54 * 60


class Reshaping:
    """Takes one conversation's requests in order. `extra` is the cost of the requests that it adds.

    Contexts here still hold the whole prefix, of which `cut` tokens are not paid for.
    """

    def __init__(self, prefix: float, cut: float, assumed: Assumptions) -> None:
        self.prefix, self.cut, self.assumed = prefix, cut, assumed
        self.extra = 0.0

    def sizes(
        self,
        requests: list[PricedRequest],
        limit: float,
        undo_from: float,
        cap: float,
        idle_from: float,
    ) -> list[tuple[float, float]]:
        """Each request's context, and the part of it that is read from the cache."""
        prefix, assumed, sizes = self.prefix, self.assumed, []
        trigger, has_cap = limit + self.cut, cap < math.inf
        room = max(trigger - prefix, 0) * MOST_REFILLED
        restart = prefix + min(assumed.kept + assumed.reread, room)
        offset = 0.0  # The replayed context less the real one.
        growth = None
        for request in requests:
            recorded, read, before = request.recorded, request.read, request.previous + offset
            if not recorded.compaction:
                if offset and request.context < request.previous > prefix:
                    offset *= max(request.context - prefix, 0) / (request.previous - prefix)
                if offset and read > prefix:  # What is gone, or back, lies right after the prefix.
                    read = read + offset if read + offset > prefix else prefix
                if has_cap and recorded.long_results and max(recorded.long_results) > cap:
                    offset -= self._cap(request, cap, request.context + offset)
            elif recorded.compaction == Compaction.AUTOMATIC and request.previous >= undo_from:
                self._undo(request)
                growth = _usual_growth(requests) if growth is None else growth
                before = max(before - assumed.reread, prefix)
                offset = before + growth - request.context
                read = before if request.is_warm else min(read, prefix)
            else:
                offset = before = 0
            context = request.context + offset
            is_idle = request.pause > IDLE_SECONDS and before - self.cut >= idle_from
            if (context > trigger or is_idle) and before > restart + LEAST_GAIN:
                # The newest results stay, however large they are.
                context = restart + max(context - before - assumed.kept, 0)
                self._compact(request, before, before if is_idle else read, context)
                read, offset = min(read, prefix * assumed.prefix_cached), context - request.context
                # From here on the agent keeps its own schedule, so the real ones do not come.
                undo_from = min(undo_from, limit * NEAR_LIMIT)
            sizes.append((context, read))
        return sizes

    def _compact(self, request: PricedRequest, before: float, read: float, after: float) -> None:
        """The call finds the cache as this request did. Reading again takes requests of its own."""
        is_hit = read > (self.prefix + before) / 2
        self.extra += self.call(request, before - self.cut, 0 if is_hit else before - read)
        self.extra += self.assumed.extra_requests * _fetch(request, after - self.cut)

    def _undo(self, request: PricedRequest) -> None:
        """Takes back what a real compaction cost, also where no transcript has its call."""
        self.extra -= request.call_cost or self.call(request, request.previous, 0)
        self.extra -= self.assumed.extra_requests * _fetch(request, request.context)
        self.extra -= self.assumed.reread * request.new_price

    def call(self, request: PricedRequest, context: float, missed: float) -> float:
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


def _usual_growth(requests: list[PricedRequest]) -> float:
    return median(
        max(request.context - request.previous, 0) for request in requests[1:] or requests
    )
