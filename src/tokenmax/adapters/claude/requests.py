"""Reads a Claude Code transcript, where each content block repeats its request's usage."""

from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import field

from tokenmax.history.lines import HEAD_BYTES, Format, Source
from tokenmax.history.pricing.rates import REGIONS, Tokens
from tokenmax.history.records import UNKNOWN, Count, Reading, Request, Total, key_again, unix_time

API_ERROR_MODEL = "<synthetic>"
# A reply opens with a token output count. Early releases never recorded the one that closes it.
LARGEST_PLACEHOLDER = 30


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


class ServerTools(msgspec.Struct, gc=False):
    web_search_requests: Count | None = None


class Usage(Counts, gc=False):
    """The counts sum the reply's own iterations, and leave an advisor's out."""

    speed: str | None = None
    inference_geo: str | None = None
    server_tool_use: ServerTools | None = None
    iterations: list[Iteration] | None = None


class Message(msgspec.Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: Usage | None = None
    stop_reason: str | None = ""  # None: the line was written while the reply still streamed.


class Answer(msgspec.Struct, gc=False, rename="camel"):
    request_id: str | None = None
    usage: Usage | None = None


class Attachment(msgspec.Struct, gc=False):
    """A call beside the conversation, such as a compaction: one line `sent`, a later one `came`."""

    sent: Message | None = None
    came: Answer | None = None


class Line(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    timestamp: datetime | None = None
    uuid: str | None = None
    request_id: str | None = None
    session_id: str | None = None
    request_session_id: str | None = None  # Where a fork copied the line from.
    cwd: str | None = None
    message: Message | None = None
    attachment: Attachment | None = None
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


FORMAT = Format(Line, b'"usage"', _without_tool_output)


class Transcript:
    def __init__(self, reading: Reading, session: str, project: str) -> None:
        self.reading, self.session, self.project = reading, session, project
        self.requests: dict[str, Request] = {}
        self.latest: dict[str, tuple[Request, str | None]] = {}  # With its `requestId`, by id.
        self.totals: dict[str, float] = {}
        self.side_model: str | None = None

    def add(self, line: Line) -> None:
        self.project = line.cwd or self.project
        if line.type == "assistant" and line.message:
            self.count(line, line.message)
        elif line.attachment and line.attachment.sent:
            self.side_model = line.attachment.sent.model
        elif line.attachment and (answer := line.attachment.came):
            self.count(line, Message(answer.request_id, self.side_model, answer.usage))
        elif line.data and isinstance(inner := line.data.message, Line):
            if inner.type == "assistant" and inner.message:
                inner.session_id = line.request_session_id or line.session_id
                inner.timestamp = inner.timestamp or line.timestamp
                self.count(inner, inner.message)
        elif line.type == "cost-state" and not line.has_unknown_model_cost:
            self.totals[str(line.start_time or self.session)] = line.total_cost

    def count(self, line: Line, message: Message) -> Request | None:
        """The request that the line belongs to, as far as it is known."""
        if (usage := message.usage) is None or message.model == API_ERROR_MODEL:
            return None
        name = message.id or line.request_id or line.uuid or f"{self.session} {line.timestamp}"
        counters = usage.counters()
        is_opening = message.stop_reason is None and counters[4] <= LARGEST_PLACEHOLDER
        request, request_id = self.latest.get(name, (None, None))
        if request is None or _is_another(request, request_id, line, counters, is_opening):
            if (time := unix_time(line.timestamp)) is None:
                self.reading.broken_lines += 1
            if time is None or not any(counters):
                return None
            session = line.request_session_id or line.session_id or self.session
            new = Request(name, time, session, self.project, message.model or UNKNOWN, *counters)
            if (first := self.requests.get(name)) and (first.time, first.context) != (
                time,
                new.context,
            ):
                new.key = key_again(name, time, new.context)
            request = self.requests.setdefault(new.key, new)
            self.latest[name] = request, line.request_id
        elif counters[4] > request.output or (request.placeholder and not is_opening):
            # While a reply streams, its lines hold a growing output count.
            if counters[4] >= request.output and any(counters):
                request.tokens = Tokens(*counters)
        elif not usage.iterations:
            return request
        request.placeholder = is_opening and request.output <= LARGEST_PLACEHOLDER
        request.tier = "fast" if usage.speed == "fast" else request.tier
        if usage.inference_geo in REGIONS:
            request.region = usage.inference_geo
        if usage.server_tool_use:
            request.searches = usage.server_tool_use.web_search_requests or request.searches
        if usage.iterations:
            self._count_advice(request, usage.iterations)
        return request

    def _count_advice(self, reply: Request, iterations: list[Iteration]) -> None:
        advisors = (each for each in iterations if each.type == "advisor_message")
        for number, advice in enumerate(advisors, 1):
            if any(counters := advice.counters()):
                key, model = f"{reply.key} advisor {number}", advice.model or UNKNOWN
                where = reply.time, reply.session, reply.project
                self.requests[key] = Request(key, *where, model, *counters, region=reply.region)

    def finish(self) -> Reading:
        self.reading.requests = list(self.requests.values())
        sessions = sorted({self.session, *(request.session for request in self.reading.requests)})
        self.reading.totals = [Total(*total, sessions) for total in self.totals.items()]
        return self.reading


def _is_another(
    known: Request, its_id: str | None, line: Line, counters: tuple[int, ...], is_opening: bool
) -> bool:
    """A relay may give every reply one id. Only an unfinished reply can change its input."""
    if its_id and line.request_id and its_id != line.request_id:
        return True
    context = sum(counters) - counters[4]
    if context in (0, known.context) or not known.context or not known.output:
        return False
    return is_opening or not known.placeholder


def read(source: Source, session: str, project: str) -> Reading:
    transcript = Transcript(source.reading, session, project)
    for line in source.records(FORMAT):
        transcript.add(line)
    return transcript.finish()
