"""Reads a Gemini CLI chat: JSON lines, or in older releases one object with all messages."""

import os
from collections.abc import Iterator
from datetime import datetime

import msgspec

from tokenmax.history.lines import HEAD_BYTES, Format, Lines, decoder
from tokenmax.history.locate import Source
from tokenmax.history.reading import Reading
from tokenmax.history.records import UNKNOWN, Count, Request, unix_time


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


FORMAT = Format(decoder(Line), b'"tokens"', _without_tool_output)


class Chat(Lines):
    def messages(self, form: Format[Line]) -> Iterator[tuple[Line, Request | None]]:
        """Each line with its request, if any. `reading` is whole after the last."""
        requests: dict[str, Request] = {}
        for record in self.records(form):
            # A subagent's chat has its parent's from the start.
            self.session = self.session or record.session_id or os.path.basename(self.path)
            older = self.decoded(map(bytes, record.messages), form) if record.messages else ()
            for line in (record, *older):
                if request := self._request(line):
                    # A message is written again as its tool calls proceed; the last one holds.
                    requests[request.key] = request
                yield line, request
        self.reading.requests = list(requests.values())

    def _request(self, line: Line) -> Request | None:
        if line.type != "gemini" or line.tokens is None:
            return None
        if (time := unix_time(line.timestamp)) is None:
            self.reading.broken_lines += 1
        elif any(counters := line.tokens.counters()):
            key, model = line.id or f"{self.session} {time}", line.model or UNKNOWN
            return Request(key, time, self.session, self.project, model, *counters)
        return None


def read(source: Source, deadline: float) -> Reading:
    chat = Chat(source, deadline)
    for _ in chat.messages(FORMAT):
        pass
    return chat.reading
