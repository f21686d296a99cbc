"""What entered each request of a Gemini CLI chat, for the audit."""

from itertools import chain, pairwise
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from tokenmax.adapters.gemini import requests
from tokenmax.history.events import IMAGE_CHARACTERS, Entry, Facts, Recorder, shell_entry
from tokenmax.history.lines import HEAD_BYTES, Format, decoder
from tokenmax.history.locate import Source
from tokenmax.history.reading import Reading
from tokenmax.history.records import Request

SHELL = "run_shell_command"
READERS = ("read_file", "read_many_files")

FACTS = Facts(bytes_per_token=4.2)


class Response(msgspec.Struct, gc=False):
    response: dict[str, Any] = {}


class Part(msgspec.Struct, gc=False, rename="camel"):
    text: str = ""
    function_response: Response | None = None
    inline_data: Raw = Raw()

    def characters(self) -> int:
        size = _length(self.function_response.response) if self.function_response else 0
        return size + len(self.text) + IMAGE_CHARACTERS * bool(self.inline_data)


class Call(msgspec.Struct, gc=False):
    name: str = ""
    args: dict[str, Any] | None = None
    result: str | list[Part | str] | Part | None = None


class Line(requests.Line, gc=False, rename="camel"):
    kind: str | None = None
    content: str | list[Part | str] | Part | None = None
    tool_calls: list[Call] | None = None


class Result(NamedTuple):
    entry: Entry
    characters: int
    is_capped: bool = False


class Message(NamedTuple):
    """A line without its text."""

    results: list[Result]
    request: Request | None = None
    written: int = 0
    thinking: int = 0


def _without_copies(line: bytes) -> bytes:
    """A tool's result is in its call, again as a user's message, and once more in a patch."""
    head = line[:HEAD_BYTES]
    is_copy = head.startswith(b'{"$') or b'"type":"user","content":[{"functionResponse"' in head
    return b"" if is_copy else line


FORMAT = Format(decoder(Line), b'"tokens"', _without_copies, requests.FORMAT)


def _length(fields: dict[str, Any]) -> int:
    return sum(map(len, map(str, fields.values())))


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
    return Message(results)


def _reply(line: Line, request: Request | None, chat: Recorder) -> Message:
    written, results = sum(len(part.text) for part in _parts(line.content)), []
    for call in line.tool_calls or ():
        args, is_mcp = call.args or {}, call.name.startswith("mcp_")
        written += _length(args)
        chat.use("tools", call.name)
        entry: Entry = "file_reads" if call.name in READERS else "other_tools"
        if call.name == SHELL:
            entry = shell_entry(str(args.get("command")))
        elif call.name == "activate_skill":
            chat.use("skills", str(args.get("name")))
        elif call.name == "invoke_agent":
            chat.use("tools", str(args.get("agent_name")))
            chat.thread.delegations = 1
        size = sum(map(Part.characters, _parts(call.result)))
        results.append(Result(entry, size, call.name == SHELL or is_mcp))
    return Message(results, request, written, (line.tokens and line.tokens.thoughts) or 0)


def read(source: Source, deadline: float) -> Reading:
    file, chat = requests.Chat(source, deadline), Recorder(is_subagent=bool(source.session))
    # A message is written again as its tool calls proceed; the last one holds.
    messages: dict[object, Message] = {}
    lines = ((it, request) for it, request in file.messages(FORMAT) if isinstance(it, Line))
    telling = (pair for pair in lines if pair[0].type or pair[0].kind)
    for (line, request), (following, _) in pairwise(chain(telling, [(Line(), None)])):
        if line.id and line.id == following.id:
            continue
        chat.thread.is_subagent |= line.kind == "subagent"
        if line.type == "gemini":
            messages[line.id or line.timestamp] = _reply(line, request, chat)
        elif line.type == "user":
            messages[line.id or len(messages)] = _prompt(line, chat)
    for results, request, written, thinking in messages.values():
        if request:
            recorded = chat.begin_reply()
            recorded.written, recorded.thinking = written, thinking
            chat.answered(recorded, request)
        for entry, characters, is_capped in results:
            if entry == "summary":
                chat.compacted()
            chat.enter(entry, characters, is_capped=is_capped)
    file.reading.threads = [chat.finish()]
    return file.reading
