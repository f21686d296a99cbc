"""What entered each request of a Codex rollout, for the audit."""

import re
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw

from tokenmax.history.events import (
    COMMAND_CHARACTERS,
    IMAGE_CHARACTERS,
    Aside,
    Entry,
    Facts,
    Recorder,
    Step,
    Thread,
    shell_entry,
)
from tokenmax.history.lines import HEAD_BYTES, Format, Source
from tokenmax.history.records import Count, unix_time

# 90% of each model's window.
LIMIT, LIMITS = 245_000, {"gpt-6.2-sol": 450_000, "gpt-6.1-sol": 405_000, "gpt-6.1-terra": 405_000}
SHELLS = ("exec_command", "shell_command", "shell", "local_shell")
ENTRIES: dict[str, Entry] = {"write_stdin": "shell", "wait": "shell", "view_image": "file_reads"}
OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
# The agent's own words, in the user's role.
PREAMBLES = ("# AGENTS.md instructions", "<environment_context>", "<user_instructions>")

FACTS = Facts(
    bytes_per_token=4.4,
    cache_seconds=600,
    compacts_at=lambda model: (LIMITS.get(model, LIMIT),),
)


class Usage(msgspec.Struct, gc=False, frozen=True):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    reasoning_output_tokens: Count | None = None


class Info(msgspec.Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Content(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""


class Tool(msgspec.Struct, gc=False):
    name: str = ""
    description: str = ""
    tools: list[Raw] = []


class Payload(msgspec.Struct, gc=False):
    type: str | None = None
    role: str | None = None
    name: str | None = None
    namespace: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: str | None = None
    content: str | list[Content] | None = None
    output: str | list[Content] | dict[str, Raw] | None = None
    tools: list[Raw] = []
    usage: Usage | None = None
    info: Info | None = None
    response_id: str | None = None
    compaction_response_id: str | None = None
    source: Any = None
    cli_version: str | None = None
    parent_thread_id: str | None = None
    base_instructions: Content | str | None = None
    state: dict[str, Any] | None = None
    invocation: dict[str, Any] | None = None
    item: dict[str, Any] | None = None


class Line(msgspec.Struct, gc=False):
    type: str = ""
    timestamp: datetime | None = None
    payload: Payload | None = None


def _without_copies(line: bytes) -> bytes:
    """Events repeat, for the screen, what the response items say."""
    head = line[:HEAD_BYTES]
    is_event = b'"type":"event_msg"' in head
    is_wanted = (
        b'"token_count"' in head or b'"mcp_tool_call_end"' in head or b'"McpToolCall"' in head
    )
    return b"" if is_event and not is_wanted else line


FORMAT = Format(Line, b'_tokens"', _without_copies)
_tool = msgspec.json.Decoder(Tool).decode


def _characters(content: str | list[Content] | dict[str, Raw] | None) -> int:
    if isinstance(content, str):
        return len(content)
    if isinstance(content, list):
        return sum(IMAGE_CHARACTERS if "image" in part.type else len(part.text) for part in content)
    return sum(map(len, content.values())) if content else 0


class Rollout(Recorder):
    """A request's counters come after its reply, and may come after its tools' results."""

    def __init__(self) -> None:
        super().__init__()
        self.reply: Step | None = None
        self.calls: dict[str | None, Entry] = {}
        self.recorded: dict[str | None, Step] = {}
        self.counts: set[object] = set()
        self.total = Usage()
        self.has_begun = False

    def add(self, line: Line, payload: Payload) -> None:
        if line.type == "response_item":
            self._item(payload)
        elif line.type == "token_usage_record" and payload.usage:
            self._record(line, payload.response_id, payload.usage)
        elif payload.type == "token_count" and payload.info and not self.recorded:
            self._count(line, payload.info)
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

    def _item(self, item: Payload) -> None:
        kind = item.type or ""
        if kind in OUTPUTS:
            size = _characters(item.output) + sum(map(len, item.tools))
            entry = self.calls.pop(item.call_id, "other_tools")
            self.enter(entry, size, is_capped=kind != "tool_search_output")
        elif kind == "additional_tools":
            self._offer_tools(item.tools)
        elif kind == "agent_message":
            self.enter("other_tools", _characters(item.content))
        elif kind == "message" and item.role != "assistant":
            self._said(item)
        else:
            self.reply = self.reply or self.begin_reply()
            code = item.input or (item.arguments if isinstance(item.arguments, str) else "")
            self.reply.written += len(code) + _characters(item.content)
            if kind.endswith("_call"):
                self._call(item, item.name or kind.removesuffix("_call"), code)

    def _said(self, message: Payload) -> None:
        content = message.content or []
        for part in [Content(text=content)] if isinstance(content, str) else content:
            if skill := re.match(r"<skill>\s*<name>([\w:.-]{1,100})<", part.text):
                self.use("skills", skill[1])
            if part.text.startswith("<skills_instructions>"):
                self._offer_skills(part.text)
            elif part.text.startswith(PREAMBLES[0]):
                self.offer("instructions", "AGENTS.md", len(part.text))
            is_preamble = message.role != "user" or part.text.startswith(PREAMBLES)
            if self.thread.steps or not is_preamble:
                self.enter("user", _characters([part]))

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

    def _record(self, line: Line, key: str | None, usage: Usage) -> None:
        if key and key in self.recorded:
            return
        steps = self.thread.steps
        # A running count may have announced the first record.
        if (
            not self.recorded
            and steps
            and steps[-1].billed == usage.input_tokens
            and not self.reply
        ):
            self.reply = steps.pop()
        if step := self._request(line, usage):
            self.recorded[key] = step

    def _count(self, line: Line, info: Info) -> None:
        total, last = info.total_token_usage, info.last_token_usage
        if not last and total:
            pairs = zip(*map(msgspec.structs.astuple, (total, self.total)), strict=True)
            last = Usage(*(max((now or 0) - (then or 0), 0) for now, then in pairs))
        self.total = total or self.total
        if last and (count := (total or line.timestamp, last)) not in self.counts:
            self.counts.add(count)
            self._request(line, last)

    def _request(self, line: Line, usage: Usage) -> Step | None:
        time = unix_time(line.timestamp)
        if time is None or not (usage.input_tokens or usage.output_tokens):
            return None
        step, self.reply = self.reply or self.begin_reply(), None
        step.time, step.output = time, usage.output_tokens or 0
        step.billed = step.context = usage.input_tokens or 0
        step.thinking = usage.reasoning_output_tokens or 0
        self.thread.steps.append(step)
        return step

    def _compacted(self, response: str | None) -> None:
        steps = self.thread.steps
        if response and steps and self.recorded.get(response) is steps[-1]:
            call = steps.pop()
            self.thread.asides.append(Aside(call.time, call.billed, True))
        self.reply = None
        self.compacted()

    def _offer_tools(self, tools: list[Raw]) -> None:
        for raw in tools:
            try:
                tool = _tool(raw)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue
            if tool.tools:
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


def read(source: Source, session: str) -> list[Thread]:
    rollout = Rollout()
    for line in source.records(FORMAT):
        if line.payload:
            rollout.add(line, line.payload)
    return [rollout.thread]
