"""Reads a Codex rollout: its usage records or, from older releases, its running token counts."""

from datetime import datetime
from typing import Annotated

import msgspec
from msgspec.structs import astuple

from tokenmax.history.limits import Sighting, rises
from tokenmax.history.lines import HEAD_BYTES, Format, Lines, decoder, lenient
from tokenmax.history.locate import Source
from tokenmax.history.reading import Lineage, Reading
from tokenmax.history.records import UNKNOWN, Count, Request, Time, unix_time

# These releases record the service tier only from the second turn on.
LATE_TIER = ("0.144.", "0.145.")


class Usage(msgspec.Struct, gc=False, frozen=True):
    input_tokens: Count | None = None  # Includes both cache counters.
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    output_tokens: Count | None = None  # Includes reasoning.
    reasoning_output_tokens: Count | None = None

    def counters(self) -> tuple[int, int, int, int, int]:
        read, written = self.cached_input_tokens or 0, self.cache_write_input_tokens or 0
        fresh = max((self.input_tokens or 0) - read - written, 0)
        return fresh, read, written, 0, self.output_tokens or 0

    def since(self, earlier: "Usage") -> "Usage":
        pairs = zip(astuple(self), astuple(earlier), strict=True)
        return Usage(*(max((now or 0) - (then or 0), 0) for now, then in pairs))


class Info(msgspec.Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Settings(msgspec.Struct, gc=False):
    service_tier: str | None = None

    @property
    def tier(self) -> str:
        name = (self.service_tier or "").lower()
        return "" if name in ("default", "auto", "standard") else name


class Limit(msgspec.Struct, gc=False):
    used_percent: Annotated[float, msgspec.Meta(ge=0, le=1e4)]
    window_minutes: Annotated[int, msgspec.Meta(gt=0, le=10**6)]
    resets_at: Time | None = None
    resets_in_seconds: Annotated[int, msgspec.Meta(ge=0, le=10**8)] | None = None  # Early releases.


class Limits(msgspec.Struct, gc=False):
    limit_id: str | None = None  # Any other than `codex` is one model's own.
    primary: Limit | None = None
    secondary: Limit | None = None


class Payload(msgspec.Struct, gc=False):
    type: str | None = None
    id: str | None = None
    session_id: str | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    cli_version: str | None = None
    cwd: str | None = None
    model: str | None = None
    response_id: str | None = None
    compaction_response_id: str | None = None
    usage: Usage | None = None
    info: Info | None = None
    rate_limits: msgspec.Raw = msgspec.Raw()
    thread_settings: Settings | None = None


class Line(msgspec.Struct, gc=False):
    type: str = ""
    timestamp: datetime | None = None
    payload: Payload | None = None


def _without_tool_output(line: bytes) -> bytes:
    head = line[:HEAD_BYTES]
    return b"" if b'"type":"response_item"' in head or b'"type":"item_completed"' in head else line


FORMAT = Format(decoder(Line), b'_tokens"', _without_tool_output)
_limits = lenient(Limits)


class Rollout(Lines):
    def __init__(self, source: Source, deadline: float) -> None:
        super().__init__(source, deadline)
        self.model, self.tier, self.turns, self.is_tier_late = "", "", 0, False
        self.usage = Usage()  # Of the latest request.
        self.thread = Lineage()
        self.recorded: dict[str, Request] = {}
        self.counts: dict[str, None] = {}
        self.total = Usage()

    def add(self, line: Line, payload: Payload) -> Request | None:
        """Gives the request that the line is the first to count, if any."""
        if payload.rate_limits:
            self._add_limits(line, _limits(payload.rate_limits))
        if line.type == "token_usage_record" and payload.usage:
            key = payload.response_id or f"{self.session} {line.timestamp}"
            request = self._request(key, line, payload.usage, payload.model)
            if request and key not in self.recorded:
                return self.recorded.setdefault(key, request)
        elif payload.type == "token_count" and payload.info:
            return self._add_count(line, payload.info)
        elif payload.thread_settings:
            self._set_tier(payload.thread_settings.tier)
        elif payload.type == "task_started":
            self.turns += 1
        elif line.type == "turn_context":
            self.project = payload.cwd or self.project
            if payload.model and payload.model != self.model:
                self.model = payload.model
                self.thread.models.append((unix_time(line.timestamp) or 0, self.model))
        elif line.type == "session_meta" and not self.thread.id:
            # A second one is a copy of the parent's.
            self.thread.id = payload.id or self.session
            self.is_tier_late = (payload.cli_version or "").startswith(LATE_TIER)
            self.thread.parent = payload.forked_from_id or ""
            self.session = payload.session_id or payload.parent_thread_id or self.thread.id
            self.project = payload.cwd or self.project
        elif compaction := self.recorded.get(payload.compaction_response_id or ""):
            # At a change of model, it goes to the old one but is recorded under the new.
            if self.model:
                compaction.model = self.model
            else:
                self.thread.opening_compactions.append(compaction)
        return None

    def _add_limits(self, line: Line, limits: Limits) -> None:
        is_wanted = (limits.primary or limits.secondary) and limits.limit_id in (None, "codex")
        if not (is_wanted and (time := unix_time(line.timestamp))):
            return
        for it in filter(None, (limits.primary, limits.secondary)):
            reset = it.resets_at or (it.resets_in_seconds and time + it.resets_in_seconds)
            # Some releases say 299 minutes for five hours.
            length = round(it.window_minutes / 5) * 300 or 60
            if reset and reset > time:  # A fork repeats old ones under a new date.
                self.reading.limits.append(Sighting(time, length, reset, it.used_percent))

    def _set_tier(self, tier: str) -> None:
        if self.is_tier_late and self.turns <= 2:
            for request in (*self.recorded.values(), *self.thread.counted):
                request.tier = tier
        self.tier, self.is_tier_late = tier, False

    def _add_count(self, line: Line, info: Info) -> Request | None:
        total = info.total_token_usage
        last = info.last_token_usage or (total or self.total).since(self.total)
        self.total = total or self.total
        # Failed requests, compactions and forks repeat the count before them.
        position = f"{total.input_tokens} {total.output_tokens}" if total else line.timestamp
        count = f"{position} {last.input_tokens} {last.cached_input_tokens} {last.output_tokens}"
        if count not in self.counts:
            self.counts[count] = None
            if not self.recorded and (request := self._request(count, line, last, None)):
                self.thread.counted.append(request)
                return request
        return None

    def _request(self, key: str, line: Line, usage: Usage, model: str | None) -> Request | None:
        if (time := unix_time(line.timestamp)) is None:
            self.reading.broken_lines += 1
        elif any(counters := usage.counters()):
            model, self.usage = model or self.model or UNKNOWN, usage
            return Request(key, time, self.session, self.project, model, *counters, self.tier)
        return None

    def finish(self) -> Reading:
        thread, recorded = self.thread, list(self.recorded.values())
        thread.id = thread.id or self.session
        thread.counts = list(self.counts)
        # Counts before the first record are an older release's part of a resumed thread, unless
        # they restate that record or the point at which the thread was forked.
        if recorded and thread.counted:
            is_fork_point = thread.parent and len(thread.counted) == 1
            if is_fork_point or thread.counted[-1].tokens == recorded[0].tokens:
                thread.counted.pop()
        unsettled = {request.key for request in thread.opening_compactions}
        self.reading.requests = [request for request in recorded if request.key not in unsettled]
        self.reading.lineage, self.reading.limits = thread, rises(self.reading.limits)
        return self.reading


def read(source: Source, deadline: float) -> Reading:
    rollout = Rollout(source, deadline)
    for line in rollout.records(FORMAT):
        if line.payload:
            rollout.add(line, line.payload)
    return rollout.finish()
