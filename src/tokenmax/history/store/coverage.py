"""Which times the store has no counts for, because their transcripts went before it looked."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from tokenmax.engine.state.periods import periods
from tokenmax.errors import UserError
from tokenmax.history.locate import store_of
from tokenmax.history.store.database import Damaged
from tokenmax.history.store.gaps import Gap
from tokenmax.history.times import DAY, parse_iso
from tokenmax.system.host import Host

USUAL_DAYS = 30


class Coverage(msgspec.Struct, omit_defaults=True):
    looked: float = 0  # When every transcript was last seen.
    gaps: list[Gap] = []
    unreadable_files: int = 0  # That a baseline went without.

    @classmethod
    def parse(cls, text: str) -> "Coverage":
        try:
            return msgspec.json.decode(text, type=cls)
        except (msgspec.DecodeError, TypeError) as error:
            raise Damaged(error) from None

    def after_a_look(self, now: float, whole_from: float, unread: Gap | None) -> "Coverage":
        """The look saw all use since `whole_from`, but for the `unread` time."""
        gaps = [*self.gaps, (self.looked or now, now)]
        # What came before the oldest transcript is missing from any history, and needs no word.
        left = [(a, min(b, whole_from)) for a, b in gaps if (a or b) < whole_from and a <= b]
        return Coverage(now, joined([*left, *filter(None, [unread])]), self.unreadable_files)


def joined(gaps: Iterable[Gap]) -> list[Gap]:
    found: list[Gap] = []
    for start, end in sorted(gaps):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(found[-1][1], end)
        else:
            found.append((start, end))
    return found


def whole_from(host: Host, agent: str, now: float, left: Iterable[float], gone: float) -> float:
    """Since when no transcript can have been deleted.

    `left` has the last request of each transcript that remains, and `gone` the newest of one that
    does not. An agent deletes the oldest first, so one that is older still is a leftover.
    """
    store = store_of(agent)
    if not store or store.KEEPS_ALL:
        return 0
    days = getattr(store, "kept_days", lambda host: None)(host) or USUAL_DAYS
    return min([now - days * DAY, *(last for last in left if last > gone)])


def first_record(host: Host, agent: str) -> float:
    """Counts are owed from an agent's first install or tune. 0 without one."""
    with suppress(UserError, OSError, ValueError):
        return next((parse_iso(it.start) for it in periods(host) if it.site.agent == agent), 0)
    return 0
