"""What entered each request of a Codex rollout, for the audit."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw

from tokenmax.adapters.codex import requests
from tokenmax.history.events import (
    COMMAND_CHARACTERS,
    Entry,
    Facts,
    Piece,
    RecordedRequest,
    Recorder,
    Thread,
    characters,
    shell_entry,
)
from tokenmax.history.lines import HEAD_BYTES, Format, decoder, lenient
from tokenmax.history.locate import Source
from tokenmax.history.reading import Reading
from tokenmax.history.records import Request, unix_time

SHELLS = ("exec_command", "shell_command", "shell", "local_shell")
ENTRIES: dict[str, Entry] = {"write_stdin": "shell", "wait": "shell", "view_image": "file_reads"}
OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
# The agent's own words, in the user's role.
PREAMBLES = ("# AGENTS.md instructions", "<environment_context>", "<user_instructions>")
WANTED_EVENT = re.compile(
    rb'"(token_count|task_started|thread_settings|mcp_tool_call_end|McpToolCall)'
)
# A script that names its own time to yield is beyond any setting.
OWN_YIELD = re.compile(r"\s*// @exec:[^\n]*yield_time_ms")
AT_ONCE = 0.5  # Seconds. A wait that ends so soon found its script finished.

FACTS = Facts(bytes_per_token=4.4)


class Tool(msgspec.Struct, gc=False):
    name: str = ""
    description: str = ""
    tools: list[Raw] = []


class Payload(requests.Payload, gc=False):
    role: str | None = None
    name: str | None = None
    namespace: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: str | None = None
    content: str | list[Piece] | None = None
    output: str | list[Piece] | dict[str, Raw] | None = None
    tools: tuple[Raw, ...] = ()
    source: Any = None
    base_instructions: Piece | str | None = None
    state: dict[str, Any] | None = None
    invocation: dict[str, Any] | None = None
    item: dict[str, Any] | None = None
    effort: Any = None


class Line(requests.Line, gc=False):
    payload: Payload | None = None


def _without_copies(line: bytes) -> bytes:
    """Events repeat, for the screen, what the response items say."""
    is_event = line.find(b'"type":"event_msg"', 0, HEAD_BYTES) >= 0
    return b"" if is_event and not WANTED_EVENT.search(line, 0, HEAD_BYTES) else line


FORMAT = Format(decoder(Line), b'_tokens"', _without_copies, requests.FORMAT)
_tool = lenient(Tool)


class Polls:
    """Finds the replies that do nothing but wait for the script that the last one started."""

    def __init__(self) -> None:
        self.found: list[tuple[RecordedRequest, float]] = []  # With the seconds that it had run.
        self._start: float | None = None  # Of the script, as long as only waits follow it.
        self._ran = self._asked = 0.0
        self._reply: RecordedRequest | None = None
        self._is_poll = False

    def called(self, reply: RecordedRequest, name: str, code: str, at: datetime | None) -> None:
        time = unix_time(at) or 0
        is_alone, self._reply, self._asked = reply is not self._reply, reply, time
        self._is_poll = is_alone and name == "wait" and not re.search(r'"terminate":\s*true', code)
        if is_alone and name == "exec" and not OWN_YIELD.match(code):
            self._start = time
        elif not self._is_poll:
            self._start = None

    def returned(self, at: datetime | None) -> None:
        if self._start is None or not self._reply:
            return
        time = unix_time(at) or 0
        if not self._is_poll or time - self._asked > AT_ONCE:
            self._ran = time - self._start
        if self._is_poll:
            self.found.append((self._reply, self._ran))


class Conversation(Recorder):
    """A request's counters come after its reply, and may come after its tools' results."""

    def __init__(self) -> None:
        super().__init__()
        self.reply: RecordedRequest | None = None
        self.calls: dict[str | None, Entry] = {}
        self.has_begun = False
        self.polls = Polls()

    def add(self, line: Line, payload: Payload) -> None:
        if line.type == "response_item":
            self._item(payload, line.timestamp)
        elif line.type == "turn_context":
            self.effort(payload.effort or "")
        elif line.type == "compacted":
            self._compacted(payload.compaction_response_id)
        elif line.type == "world_state" and payload.state:
            self._world(payload.state)
        elif line.type == "session_meta" and not self.has_begun:  # A second one is the parent's.
            self.has_begun = True
            self.thread.release = payload.cli_version or ""
            self.thread.is_headless = payload.source == "exec"
            is_spawned = isinstance(payload.source, dict) and "subagent" in payload.source
            self.thread.is_subagent = is_spawned or bool(payload.parent_thread_id)
            if prompt := payload.base_instructions:
                text = prompt if isinstance(prompt, str) else prompt.text
                self.offer("system", "system prompt", len(text))
        elif server := (payload.invocation or payload.item or {}).get("server"):
            self.use("mcp_servers", str(server))

    def _item(self, item: Payload, time: datetime | None) -> None:
        kind = item.type or ""
        if kind in OUTPUTS:
            size = characters(item.output) + sum(map(len, item.tools))
            entry = self.calls.pop(item.call_id, "other_tools")
            self.enter(entry, size, is_capped=kind != "tool_search_output")
            self.polls.returned(time)
        elif kind == "additional_tools":
            self._offer_tools(item.tools)
        elif kind == "agent_message":
            self.enter("other_tools", characters(item.content))
        elif kind == "message" and item.role != "assistant":
            self._said(item)
        else:
            self.reply = self.reply or self.begin_reply()
            code = item.input or (item.arguments if isinstance(item.arguments, str) else "")
            self.reply.written += len(code) + characters(item.content)
            if kind.endswith("_call"):
                self._call(item, item.name or kind.removesuffix("_call"), code)
                self.polls.called(self.reply, item.name or "", code, time)

    def _said(self, message: Payload) -> None:
        content = message.content or []
        for part in [Piece(text=content)] if isinstance(content, str) else content:
            if skill := re.match(r"<skill>\s*<name>([\w:.-]{1,100})<", part.text):
                self.use("skills", skill[1])
            if part.text.startswith("<skills_instructions>"):
                self._offer_skills(part.text)
            elif part.text.startswith(PREAMBLES[0]):
                self.offer("instructions", "AGENTS.md", len(part.text))
            is_preamble = message.role != "user" or part.text.startswith(PREAMBLES)
            if self.thread.requests or not is_preamble:
                self.enter("user", characters([part]))

    def _call(self, item: Payload, name: str, code: str) -> None:
        # Newer models reach their tools through a script.
        names = re.findall(r"\btools\.(\w{1,100})\(", code) if name == "exec" else []
        for each in (name, *names):
            self.use("tools", each.rpartition("__")[2])
            self.thread.delegations += each.endswith("spawn_agent")
        for each in (item.namespace or "", name, *names):
            if each.startswith("mcp__"):
                self.use("mcp_servers", each.split("__")[1])
        if "SKILL.md" in code:
            for skill in re.findall(r"/([\w.-]{1,100})/SKILL\.md", code[: 10 * COMMAND_CHARACTERS]):
                self.use("skills", skill)
        first = names[0] if names else name
        is_shell = first in SHELLS or first == "exec"
        self.calls[item.call_id] = (
            shell_entry(code) if is_shell else ENTRIES.get(first, "other_tools")
        )

    def counted(self, request: Request, thinking: int, *, is_first_record: bool) -> None:
        # A running count may have announced it.
        if (
            is_first_record
            and not self.reply
            and [it.tokens for it in self.billed[-1:]] == [request.tokens]
        ):
            self.reply = self.take_back()
        recorded, self.reply = self.reply or self.begin_reply(), None
        recorded.thinking = thinking
        self.answered(recorded, request)

    def finish(self) -> Thread:
        ran = {id(reply): seconds for reply, seconds in self.polls.found}
        places = enumerate(self.thread.requests if ran else ())
        self.thread.polls = {at: ran[id(each)] for at, each in places if id(each) in ran}
        return super().finish()

    def _compacted(self, response: str | None) -> None:
        if response and self.billed and self.billed[-1].key == response:
            self.take_back()
            self.thread.asides[response] = "compaction"
        self.reply = None
        self.compacted()

    def _offer_tools(self, tools: Sequence[Raw]) -> None:
        for raw in tools:
            if (tool := _tool(raw)).tools:
                self._offer_tools(tool.tools)
            elif tool.name:
                self.offer("tools", tool.name, len(raw))

    def _offer_skills(self, listing: str) -> None:
        for entry in re.finditer(r"^- ([\w:.-]{1,100}): .*SKILL\.md.*", listing, re.MULTILINE):
            self.offer("skills", entry[1], len(entry[0]) + 1)

    def _world(self, state: dict[str, Any]) -> None:
        if isinstance(namespaces := state.get("tools"), dict):
            for name, text in namespaces.items():
                if name.startswith("mcp__"):
                    self.offer("mcp_servers", name.split("__")[1], len(name) + len(str(text)))


def read(source: Source, deadline: float) -> Reading:
    rollout, conversation = requests.Rollout(source, deadline), Conversation()
    for line in rollout.records(FORMAT):
        if line.payload and (request := rollout.add(line, line.payload)):
            thinking = rollout.usage.reasoning_output_tokens or 0
            conversation.counted(request, thinking, is_first_record=len(rollout.recorded) == 1)
        elif isinstance(line, Line) and line.payload:
            conversation.add(line, line.payload)
    rollout.reading.threads = [conversation.finish()]
    return rollout.finish()
