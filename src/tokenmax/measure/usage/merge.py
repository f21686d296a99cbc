"""Joins the readings of one agent's files, so that each request counts once."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

from msgspec.structs import replace

from tokenmax.measure.usage import codex
from tokenmax.measure.usage.records import Reading, Request


def each_once(readings: Sequence[Reading]) -> list[Request]:
    """Oldest first. Of several copies, the earliest says when and where, the fullest how much."""
    plain = (reading.requests for reading in readings if reading.thread is None)
    copies = sorted(chain(*plain, codex.settle_forks(readings)), key=attrgetter("time"))
    unique: dict[str, Request] = {}
    for copy in copies:
        first = unique.setdefault(copy.key, copy)
        if copy.output > first.output:
            unique[copy.key] = replace(
                copy, time=first.time, session=first.session, project=first.project
            )
    return list(unique.values())
