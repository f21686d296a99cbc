"""What a replay cannot read from a transcript, in a harsh, a middle and a mild version.

The middle figures for a compaction are those of 88 real ones in public transcripts, plus a third
for the newer tokenizer; the mild ones are its best case. All yield to the user's own where there
are enough. docs/audit.md lists them.
"""

from typing import NamedTuple

from tokenmax.audit.ledger import Ledger
from tokenmax.report.stats import percentile

ENOUGH_COMPACTIONS = 8


class Assumptions(NamedTuple):
    summary: float  # Tokens that a compaction's own call writes.
    kept: float  # Tokens of context after it, beyond the prefix.
    prefix_cached: float  # The share of the prefix that is still read from the cache then.
    reread: float  # Tokens that the agent reads again,
    extra_requests: float  # and the requests that this takes.
    prefix_scale: float  # On the tokens that a number of bytes is taken to be.
    cache_holds: float  # The share of pauses within its lifetime that a cache survives.
    side_work: float  # Tokens that a cheaper model needs for each one of the dearer.
    asked_again: float  # The share of cut results that the agent then fetches whole.
    pings_hold: float  # The share of pauses within the pings' reach that end in a cache hit.
    pruned_again: float  # The share of pruned results that are read again, up to `reread`.


class Range(NamedTuple):
    harsh: Assumptions
    middle: Assumptions
    mild: Assumptions


PUBLIC = Range(
    Assumptions(12_000, 30_000, 0.0, 25_000, 10, 0.7, 0.8, 1.5, 0.6, 0.8, 0.45),
    Assumptions(6_000, 13_000, 0.6, 10_000, 2.3, 1.0, 1.0, 1.0, 0.25, 0.93, 0.19),
    Assumptions(500, 500, 1.0, 0, 0, 1.15, 1.0, 1.0, 0, 1.0, 0),
)


class Calibration(NamedTuple):
    assumptions: Range
    compactions: int  # The user's own.

    @property
    def is_own(self) -> bool:
        return self.compactions >= ENOUGH_COMPACTIONS


def calibrate(ledger: Ledger) -> Calibration:
    """What is read again cannot be told from new work, so that always stays as published."""
    after = [
        (request, conversation.prefix)
        for conversation in ledger.conversations
        for request in conversation.requests[1:]
        if request.recorded.compaction and request.passes and conversation.prefix
    ]
    calls = [row for row, cause in ledger.sides if cause == "compaction"]
    # Each from harshest to mildest.
    samples: dict[str, list[float]] = {
        "kept": sorted((max(it.context - prefix, 0) for it, prefix in after), reverse=True),
        "prefix_cached": sorted(min(request.read / prefix, 1) for request, prefix in after),
        "summary": sorted((ledger.requests.output[row] for row in calls), reverse=True),
    }
    own = {name: values for name, values in samples.items() if len(values) >= ENOUGH_COMPACTIONS}
    versions = (
        public._replace(**{name: percentile(values, share) for name, values in own.items()})
        for public, share in zip(PUBLIC, (0.1, 0.5, 0.9), strict=True)
    )
    return Calibration(Range(*versions), len(after))
