"""What requests cost together: as they ran, on another tariff, or at other sizes."""

from array import array
from collections.abc import Iterable, Sequence

from tokenmax.audit.ledger import SHORTEST_PAUSE, PricedRequest
from tokenmax.audit.tariffs import Tariff

# A request's context, and the part of it that is read from the cache.
Size = tuple[float, float]


def cost_of(requests: Iterable[PricedRequest]) -> float:
    return sum(
        [
            it.read * it.read_price + (it.context - it.read) * it.new_price + it.output_cost
            for it in requests
        ]
    )


def cost_on(
    tariff: Tariff, requests: Iterable[PricedRequest], *, writes_all: bool = False
) -> float:
    """`writes_all` has every token that is not read from the cache written to it."""
    total = 0.0
    for it in requests:
        rung = tariff.rung(it.context * it.passes)
        new = rung.new(0.0 if writes_all else it.fresh_share, it.hour_share)
        inputs = it.read * rung.read + (it.context - it.read) * new
        total += (inputs * it.passes + it.output * rung.output) * it.markup + it.fees
    return total


def cost_at(requests: Iterable[PricedRequest], sizes: Iterable[Size], cut: float) -> float:
    total = 0.0
    for request, (context, read) in zip(requests, sizes, strict=True):
        if cut:
            context = context - cut if context > cut else 0.0
            read = read - cut if read and read > cut else 0.0  # A cut may be negative.
        if read > context:
            read = context
        if not request.floor < context <= request.ceiling:
            request = request.at(context)
        total += (
            read * request.read_price + (context - read) * request.new_price + request.output_cost
        )
    return total


def own_sizes(requests: Iterable[PricedRequest]) -> list[Size]:
    return [(request.context, request.read) for request in requests]


class Routine:
    """Running sums of the requests that follow no pause and read the whole prefix from the cache.

    They are most of a conversation. Until a replay reshapes it, it only makes them read less.
    """

    def __init__(self, requests: Iterable[PricedRequest], largest_cut: float) -> None:
        cost = per_token = 0.0
        self._costs, self._per_token, self._others = array("d", [0]), array("d", [0]), []
        for at, it in enumerate(requests):
            context, read = it.context, it.read
            is_routine = largest_cut < read <= context and it.floor < context - largest_cut
            if is_routine and it.pause <= SHORTEST_PAUSE and not it.pings:
                cost += read * it.read_price + (context - read) * it.new_price + it.output_cost
                per_token += it.read_price
            else:
                self._others.append(at)
            self._costs.append(cost)
            self._per_token.append(per_token)

    def cost_before(self, end: int, requests: Sequence[PricedRequest], cut: float) -> float:
        """`requests` may differ from those that were summed, where they are not routine."""
        others = [requests[at] for at in self._others if at < end]
        summed = self._costs[end] - cut * self._per_token[end]
        return summed + cost_at(others, own_sizes(others), cut)
