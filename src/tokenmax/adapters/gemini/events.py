"""What entered each request of a Gemini CLI chat, for the audit."""

from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from tokenmax.history.events import IMAGE_CHARACTERS, Entry, Facts, Recorder, Thread, shell_entry
from tokenmax.history.lines import HEAD_BYTES, Format, Source
from tokenmax.history.records import Count, unix_time

SHELL = "run_shell_command"
READERS = ("read_file", "read_many_files")

FACTS = Facts(bytes_per_token=4.2, cache_seconds=300)


class Usage(msgspec.Struct, gc=False):
    input: Count | None = None
    cached: Count | None = None
    tool: Count | None = None
    output: Count | None = None
    thoughts: Count | None = None


class Response(msgspec.Struct, gc=False):
    response: dict[str, Any] = {}


class Part(msgspec.Struct, gc=False, rename="camel"):
    text: str = ""
    function_response: Response | None = None
    inline_data: Raw = Raw()

    def characters(self) -> int:
        values = self.function_response.response.values() if self.function_response else ()
        size = len(self.text) + sum(len(str(value)) for value in values)
        return size + IMAGE_CHARACTERS * bool(self.inline_data)


class Call(msgspec.Struct, gc=False):
    name: str = ""
    args: dict[str, Any] | None = None
    result: str | list[Part | str] | Part | None = None


class Line(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    kind: str | None = None
    id: str | None = None
    timestamp: datetime | None = None
    content: str | list[Part | str] | Part | None = None
    tokens: Usage | None = None
    tool_calls: list[Call] | None = None
    messages: list[Raw] = []


class Result(NamedTuple):
    entry: Entry
    characters: int
    is_capped: bool = False


class Message(NamedTuple):
    """A line without its text."""

    time: float | None
    tokens: Usage | None
    written: int
    results: list[Result]


def _without_copies(line: bytes) -> bytes:
    """A tool's result is in its call, again as a user's message, and once more in a patch."""
    head = line[:HEAD_BYTES]
    is_copy = head.startswith(b'{"$') or b'"type":"user","content":[{"functionResponse"' in head
    return b"" if is_copy else line


FORMAT = Format(Line, b'"tokens"', _without_copies)


def _parts(content: str | list[Part | str] | Part | None) -> list[Part]:
    items = content if isinstance(content, list) else [content] if content else []
    return [Part(item) if isinstance(item, str) else item for item in items]


def _prompt(line: Line, chat: Recorder) -> Message:
    results = []
    for part in _parts(line.content):
        if "<state_snapshot>" in part.text[:HEAD_BYTES]:
            results.append(Result("summary", len(part.text)))
        elif part.text.startswith("<session_context>"):
            chat.offer("instructions", "GEMINI.md and the folder tree", len(part.text))
        elif not part.function_response:
            results.append(Result("user", part.characters()))
    return Message(None, None, 0, results)


def _reply(line: Line, chat: Recorder) -> Message:
    written, results = sum(len(part.text) for part in _parts(line.content)), []
    for call in line.tool_calls or ():
        args, is_mcp = call.args or {}, call.name.startswith("mcp_")
        written += sum(len(str(value)) for value in args.values())
        chat.use("tools", call.name)
        entry: Entry = "file_reads" if call.name in READERS else "other_tools"
        if call.name == SHELL:
            entry = shell_entry(str(args.get("command")))
        elif call.name == "activate_skill":
            chat.use("skills", str(args.get("name")))
        elif call.name == "invoke_agent":
            chat.use("tools", str(args.get("agent_name")))
            chat.thread.delegations = 1
        size = sum(part.characters() for part in _parts(call.result))
        results.append(Result(entry, size, call.name == SHELL or is_mcp))
    return Message(unix_time(line.timestamp), line.tokens, written, results)


def read(source: Source, session: str) -> list[Thread]:
    """`session` is the parent's id for a subagent's chat, else empty."""
    chat = Recorder(is_subagent=bool(session))
    # A message is written again as its tool calls proceed; the last one holds.
    messages: dict[object, Message] = {}
    for record in source.records(FORMAT):
        chat.thread.is_subagent |= record.kind == "subagent"
        older = source.decoded(map(bytes, record.messages), FORMAT) if record.messages else ()
        for line in (record, *older):
            if line.type == "gemini":
                messages[line.id or line.timestamp] = _reply(line, chat)
            elif line.type == "user":
                messages[line.id or len(messages)] = _prompt(line, chat)
    for time, tokens, written, results in messages.values():
        if time and tokens and (tokens.input or tokens.output):
            step = chat.begin_reply()
            step.time, step.written, step.thinking = time, written, tokens.thoughts or 0
            step.output = (tokens.output or 0) + step.thinking
            step.billed = max(tokens.input or 0, tokens.cached or 0) + (tokens.tool or 0)
            step.context = step.billed
            chat.thread.steps.append(step)
        for entry, characters, is_capped in results:
            if entry == "summary":
                chat.compacted()
            chat.enter(entry, characters, is_capped=is_capped)
    return [chat.thread]
