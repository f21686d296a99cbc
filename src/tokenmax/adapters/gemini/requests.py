"""Reads a Gemini CLI chat: JSON lines, or in older releases one object with all messages."""

import os
from datetime import datetime

import msgspec

from tokenmax.history.lines import HEAD_BYTES, Format, Source
from tokenmax.history.records import UNKNOWN, Count, Reading, Request, unix_time


class Usage(msgspec.Struct, gc=False):
    input: Count | None = None  # Includes `cached`, but not `tool`.
    cached: Count | None = None
    tool: Count | None = None
    output: Count | None = None  # Without `thoughts`.
    thoughts: Count | None = None

    def counters(self) -> tuple[int, int, int, int, int]:
        cached = self.cached or 0
        fresh = max((self.input or 0) - cached, 0) + (self.tool or 0)
        return fresh, cached, 0, 0, (self.output or 0) + (self.thoughts or 0)


class Line(msgspec.Struct, gc=False, rename="camel"):
    """A message, or the header of the chat. Rewinds are not read: those turns were paid for."""

    type: str = ""
    id: str | None = None
    timestamp: datetime | None = None
    model: str | None = None
    tokens: Usage | None = None
    session_id: str | None = None
    messages: list[msgspec.Raw] = []


def _without_tool_output(line: bytes) -> bytes:
    if not line.startswith(b'{"id":'):
        return line
    if b'Z","type":"user"' in line[:HEAD_BYTES]:
        return b""
    head = line[: max(line.find(b',"toolCalls":['), 0)]
    has_usage = b'"tokens":' in head and b'"model":' in head
    return head + b"}" if has_usage and b'"timestamp":' in head and b'"type":' in head else line


FORMAT = Format(Line, b'"tokens"', _without_tool_output)


def read(source: Source, session: str, project: str) -> Reading:
    """`session` is the parent's id for a subagent's chat, else empty."""
    requests: dict[str, Request] = {}
    last = None
    for line in source.records(FORMAT):
        session = session or line.session_id or os.path.basename(source.path)
        older = source.decoded(map(bytes, line.messages), FORMAT) if line.messages else ()
        for message in (line, *older):
            if message.type != "gemini" or message.tokens is None or message == last:
                continue
            if (time := unix_time(message.timestamp)) is None:
                source.reading.broken_lines += 1
            elif any(counters := message.tokens.counters()):
                key, model = message.id or f"{session} {time}", message.model or UNKNOWN
                # A message is written again as its tool calls proceed; the last one holds.
                requests[key] = Request(key, time, session, project, model, *counters)
                last = message
    source.reading.requests = list(requests.values())
    return source.reading
