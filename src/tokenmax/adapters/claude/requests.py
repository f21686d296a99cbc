"""Reads a Claude Code transcript, where each content block repeats its request's usage."""

from datetime import datetime

import msgspec

from tokenmax.history.lines import HEAD_BYTES, Format, Source
from tokenmax.history.records import UNKNOWN, Count, Reading, Request, unix_time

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


class Usage(Counts, gc=False):
    """The counts sum the reply's own iterations, and leave an advisor's out."""

    speed: str | None = None
    iterations: list[Iteration] | None = None

    @property
    def tier(self) -> str:
        return "fast" if self.speed == "fast" else ""

    def advisors(self) -> list[Iteration]:
        return [step for step in self.iterations or () if step.type == "advisor_message"]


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


def _without_tool_output(line: bytes) -> bytes:
    # Only the first message is the line's own: a tool call's arguments may hold another.
    start = line.find(b'"message":{', 0, HEAD_BYTES)
    return b"" if line.startswith(b'"message":{"role":"user"', start) else line


FORMAT = Format(Line, b'"usage"', _without_tool_output)


def read(source: Source, session: str, project: str) -> Reading:
    requests: dict[str, Request] = {}
    side_model = None
    last = None
    for line in source.records(FORMAT):
        project = line.cwd or project
        if line.type == "assistant" and (message := line.message):
            if message == last:
                continue
            key, model, usage = message.id or line.request_id, message.model, message.usage
            is_open = message.stop_reason is None
        elif line.attachment and line.attachment.sent:
            side_model = line.attachment.sent.model
            continue
        elif line.attachment and (answer := line.attachment.came):
            key, model, usage, is_open = answer.request_id, side_model, answer.usage, False
        else:
            continue
        if usage is None or model == API_ERROR_MODEL:
            continue
        key = key or line.uuid or f"{session} {line.timestamp}"
        known, output = requests.get(key), usage.output_tokens or 0
        if known and not is_open:
            known.placeholder = False
        # While a reply streams, its lines hold a growing output count.
        is_fuller = not known or known.output < output
        if not is_fuller and not usage.iterations:
            continue
        time = known.time if known else unix_time(line.timestamp)
        if time is None:
            source.reading.broken_lines += 1
            continue
        last = line.message if line.message and line.message.id else None
        origin = line.request_session_id or line.session_id or session
        if is_fuller and any(counters := usage.counters()):
            is_placeholder = is_open and output <= LARGEST_PLACEHOLDER
            requests[key] = Request(
                key, time, origin, project, model or UNKNOWN, *counters, usage.tier, is_placeholder
            )
        for number, advice in enumerate(usage.advisors() if usage.iterations else (), 1):
            if any(counters := advice.counters()):
                name, advisor = f"{key} advisor {number}", advice.model or UNKNOWN
                requests[name] = Request(name, time, origin, project, advisor, *counters)
    source.reading.requests = list(requests.values())
    return source.reading
