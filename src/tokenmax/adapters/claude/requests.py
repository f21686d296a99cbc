"""Reads a Claude Code transcript, where each content block repeats its request's usage."""

import re
from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import field

from tokenmax.history.events import Purpose
from tokenmax.history.limits import FIVE_HOURS, Sighting
from tokenmax.history.lines import HEAD_BYTES, Format, Lines, decoder, lenient
from tokenmax.history.locate import Source
from tokenmax.history.pricing.rates import REGIONS, Tokens
from tokenmax.history.reading import OwnTotal, Reading
from tokenmax.history.records import UNKNOWN, Count, Request, Time, key_again, unix_time
from tokenmax.history.times import WEEK

API_ERROR_MODEL = "<synthetic>"
# A reply opens with a token output count. Early releases never recorded the one that closes it.
LARGEST_PLACEHOLDER = 30
# Before `quotaLimits`, only the words told a lock-out from other errors. The earliest had its end.
LOCK_OUT = re.compile(
    rb"(?i)(?:(?:usage|5-hour|session|weekly) limit reached|hit your (?:[\w-]+ )?limit)"
    rb"(?:\|(\d{10})\b|(?=.{0,12}resets))"
)
DAYS_AWAY = re.compile(rb"(?i)weekly|resets [a-z]{3}")


class CacheWrites(msgspec.Struct, gc=False):
    ephemeral_5m_input_tokens: Count | None = None
    ephemeral_1h_input_tokens: Count | None = None


class Counts(msgspec.Struct, gc=False):
    input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_creation: CacheWrites | None = None

    def counters(self) -> tuple[int, int, int, int, int]:
        written, hour = self.cache_creation_input_tokens or 0, 0
        if split := self.cache_creation:
            hour = split.ephemeral_1h_input_tokens or 0
            written = written or hour + (split.ephemeral_5m_input_tokens or 0)
            hour = hour if hour < written else written
        read = self.cache_read_input_tokens or 0
        return self.input_tokens or 0, read, written - hour, hour, self.output_tokens or 0


class Iteration(Counts, gc=False):
    type: str | None = None
    model: str | None = None


class OutputDetails(msgspec.Struct, gc=False):
    thinking_tokens: Count | None = None


class ServerTools(msgspec.Struct, gc=False):
    web_search_requests: Count | None = None


class Usage(Counts, gc=False):
    """The counts sum the reply's own iterations, and leave an advisor's out."""

    speed: str | None = None
    inference_geo: str | None = None
    server_tool_use: ServerTools | None = None
    output_tokens_details: OutputDetails | None = None
    iterations: list[Iteration] | None = None


class Message(msgspec.Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: Usage | None = None
    stop_reason: str | None = ""  # None: the line was written while the reply still streamed.
    content: msgspec.Raw = msgspec.Raw()


class Quota(msgspec.Struct, gc=False, rename="camel"):
    status: str | None = None
    rate_limit_type: str | None = None
    resets_at: Time | None = None


class Answer(msgspec.Struct, gc=False, rename="camel"):
    request_id: str | None = None
    usage: Usage | None = None


class Sent(msgspec.Struct, gc=False):
    model: str | None = None
    continues: Any = field(default=None, name="from")  # The conversation that a mod's call repeats.


class SideCall(msgspec.Struct, gc=False):
    """An attachment for a call beside the conversation: one line `sent`, a later one `came`."""

    source: Any = None
    plugin: Any = None
    sent: Sent | None = None
    came: Answer | None = None


class Line(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    timestamp: datetime | None = None
    uuid: str | None = None
    request_id: str | None = None
    session_id: str | None = None
    request_session_id: str | None = None  # Where a fork copied the line from.
    copy_of: Any = None
    cwd: str | None = None
    message: Message | None = None
    attachment: msgspec.Raw = msgspec.Raw()
    quota_limits: msgspec.Raw = msgspec.Raw()
    data: "Progress | None" = None
    # Of a `cost-state`. A resumed or forked conversation carries both on.
    start_time: int | None = None
    total_cost: Annotated[float, msgspec.Meta(ge=0, le=1e9)] = field(default=0, name="totalCostUSD")
    has_unknown_model_cost: bool = False


class Progress(msgspec.Struct, gc=False):
    """Releases 2.1.12 to 2.1.84 repeat a subagent's lines in its parent's transcript."""

    message: Line | str | None = None


def _without_tool_output(line: bytes) -> bytes:
    # Only the first message is the line's own: a tool call's arguments may hold another.
    start = line.find(b'"message":{', 0, HEAD_BYTES)
    return b"" if line.startswith(b'"message":{"role":"user"', start) else line


FORMAT = Format(decoder(Line), b'"usage"', _without_tool_output)
_side_call, _quota = lenient(SideCall), lenient(Quota)
Said = tuple[str | None, str | None, Usage]  # A line's `requestId`, stop reason and usage.


class Transcript(Lines):
    def __init__(self, source: Source, deadline: float) -> None:
        super().__init__(source, deadline)
        self.requests: dict[str, Request] = {}
        self.latest: dict[str, tuple[Request, Said]] = {}  # By id.
        self.asides: dict[str, Purpose] = {}
        self.totals: dict[str, float] = {}
        self.sent = Sent()

    def add(self, line: Line) -> Request | None:
        """Gives the request of which the line is the reply, if any."""
        self.project = line.cwd or self.project
        if line.type == "assistant" and line.message:
            return self._count(line, line.message)
        if line.attachment:
            call = _side_call(line.attachment)
            self.sent = call.sent or self.sent
            if answer := call.came:
                side = self._count(line, Message(answer.request_id, self.sent.model, answer.usage))
                # Our mod makes no other call. Another's ping is one token of the conversation.
                is_short = side and self.sent.continues is not None and side.output <= 1
                if side and (call.plugin == "tokenmax" or is_short):
                    side.is_ping = True
                else:
                    self._aside(side, call.source == "compact")
        elif line.data and isinstance(inner := line.data.message, Line):
            inner.session_id = line.request_session_id or line.session_id
            inner.timestamp = inner.timestamp or line.timestamp
            self._aside(self.add(inner))
        elif line.type == "cost-state" and not line.has_unknown_model_cost:
            self.totals[str(line.start_time or self.session)] = line.total_cost
        return None

    def _aside(self, request: Request | None, is_compaction: bool = False) -> None:
        if request:
            self.asides[request.key] = "compaction" if is_compaction else "subagents"

    def _count(self, line: Line, message: Message) -> Request | None:
        if message.model == API_ERROR_MODEL:
            self.reading.limits += filter(None, [_lock_out(line, message)])
            return None
        # A prune copies the replies that it keeps, and zeroes all counts but the writes' split.
        if (usage := message.usage) is None or (line.copy_of and not usage.output_tokens):
            return None
        name = message.id or line.request_id or line.uuid or f"{self.session} {line.timestamp}"
        said = line.request_id, message.stop_reason, usage
        request, before = self.latest.get(name, (None, said))
        if request and said == before:
            return request
        tokens = Tokens(*usage.counters())
        is_opening = message.stop_reason is None and tokens.output <= LARGEST_PLACEHOLDER
        # A relay may give every reply one id.
        has_other_id = before[0] and said[0] and before[0] != said[0]
        if not request or has_other_id or _has_other_input(request, tokens, is_opening):
            if not (request := self._begin(name, line, message.model, tokens)):
                return None
        elif (tokens.output, tokens.context) > (request.output, request.context):
            request.tokens = tokens  # While a reply streams, its lines hold growing counts.
        self.latest[name] = request, said
        request.placeholder &= is_opening
        request.tier = "fast" if usage.speed == "fast" else request.tier
        if usage.inference_geo in REGIONS:
            request.region = usage.inference_geo
        if usage.server_tool_use:
            request.searches = usage.server_tool_use.web_search_requests or request.searches
        if usage.iterations:
            self._count_advice(request, usage.iterations)
        return request

    def _begin(self, name: str, line: Line, model: str | None, tokens: Tokens) -> Request | None:
        if (time := unix_time(line.timestamp)) is None:
            self.reading.broken_lines += 1
        if time is None or not any(tokens):
            return None
        first = self.requests.get(name)
        is_first = not first or (first.time, first.context) == (time, tokens.context)
        key = name if is_first else key_again(name, time, tokens.context)
        where = line.request_session_id or line.session_id or self.session, self.project
        new = Request(key, time, *where, model or UNKNOWN, *tokens, placeholder=True)
        return self.requests.setdefault(key, new)

    def _count_advice(self, reply: Request, iterations: list[Iteration]) -> None:
        advisors = (each for each in iterations if each.type == "advisor_message")
        for number, advice in enumerate(advisors, 1):
            if any(counters := advice.counters()):
                key, model = f"{reply.key} advisor {number}", advice.model or UNKNOWN
                where = reply.time, reply.session, reply.project
                self.requests[key] = Request(key, *where, model, *counters, region=reply.region)
                self._aside(self.requests[key])

    def finish(self) -> Reading:
        self.reading.requests = list(self.requests.values())
        sessions = sorted({self.session, *(request.session for request in self.reading.requests)})
        self.reading.totals = [OwnTotal(*total, sessions) for total in self.totals.items()]
        return self.reading


def _lock_out(line: Line, error: Message) -> Sighting | None:
    if (time := unix_time(line.timestamp)) is None:
        return None
    if (quota := _quota(line.quota_limits)).status:
        length = {"five_hour": FIVE_HOURS, "seven_day": WEEK}.get(quota.rate_limit_type or "")
        is_out = quota.status == "rejected"
        return Sighting(time, length, quota.resets_at, 100) if length and is_out else None
    if not (found := LOCK_OUT.search(text := msgspec.json.encode(error.content)[:1000])):
        return None
    reset = int(found[1]) if found[1] and 0 <= int(found[1]) - time <= WEEK else None
    is_weekly = reset - time > FIVE_HOURS if reset else DAYS_AWAY.search(text)
    return Sighting(time, WEEK if is_weekly else FIVE_HOURS, reset, 100)


def _has_other_input(known: Request, tokens: Tokens, is_opening: bool) -> bool:
    """Only a reply that was unfinished can change its input, and only as it ends."""
    differs = tokens.context and known.context and tokens.context != known.context
    return bool(differs and known.output and (is_opening or not known.placeholder))


def read(source: Source, deadline: float) -> Reading:
    transcript = Transcript(source, deadline)
    for line in transcript.records(FORMAT):
        transcript.add(line)
    return transcript.finish()
