"""What entered each request of a Claude Code transcript, for the audit."""

import re
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from msgspec import Raw

from tokenmax.adapters.claude import pauses, requests
from tokenmax.adapters.claude.settings import generation
from tokenmax.history.events import (
    IMAGES,
    Entry,
    Facts,
    Piece,
    RecordedRequest,
    Recorder,
    Thread,
    Wait,
    characters,
    shell_entry,
)
from tokenmax.history.lines import HEAD_BYTES, Format, decoder, lenient
from tokenmax.history.locate import Source
from tokenmax.history.reading import Reading
from tokenmax.history.records import Request

LONG_PROMPT_BYTES = 37_823
SHELLS = ("Bash", "PowerShell")
ENTRIES: dict[str, Entry] = {
    "Read": "file_reads",
    "NotebookRead": "file_reads",
    "BashOutput": "shell",
    "Skill": "user",
}
DELEGATING = ("Agent", "Task", "Workflow")
# What a pause within a turn was, by the tool that ended it. Any other tool waits for the user.
WAITS = dict.fromkeys(SHELLS, Wait.COMMAND) | dict.fromkeys(
    (*DELEGATING, "TaskOutput"), Wait.SUBAGENT
)
# Releases that do not record what they made of an attachment sent none of these.
UNSENT = ("hook_", "command_permissions", "prompt_snapshot", "session_context", "goal_status")
CHARACTERS_PER_TOKEN = 3.2


@cache
def _long_prompt_bytes(model: str) -> int:
    """Opus got the short prompt with 4.8, Sonnet and Haiku with 5.5, and the others always."""
    first_short = (
        (4, 8) if "opus" in model else (5, 5) if re.search("sonnet|haiku", model) else (0, 0)
    )
    return LONG_PROMPT_BYTES * (generation(model) < first_short)


FACTS = Facts(
    bytes_per_token=3.1,
    long_prompt_bytes=_long_prompt_bytes,
    pinging=pauses.PINGING,
)


class Block(Piece, gc=False):
    id: str = ""
    name: str = ""
    input: Raw = Raw()
    tool_use_id: str = ""
    content: str | list[Piece] | dict[str, Raw] | None = None


class Message(requests.Message, gc=False):
    content: str | list[Block] | None = None  # type: ignore[assignment]


class Attachment(msgspec.Struct, gc=False, rename="camel"):
    """The shape of the loosely typed fields differs from one `type` to the next."""

    type: str = ""
    came: Raw = Raw()
    hook_event: Any = None
    content: Any = None
    files: Any = None
    names: Any = None
    added_names: list[str] = []
    added_types: list[str] = []
    added_lines: list[str] = []
    added_blocks: list[str] = []


class Shape(msgspec.Struct, gc=False):
    system: Raw = Raw()
    tools: list[Raw] = []


class CompactMetadata(msgspec.Struct, gc=False):
    trigger: str | None = None


class Progress(requests.Progress, gc=False, rename="camel"):
    hook_event: Any = None


class Line(requests.Line, gc=False, rename="camel"):
    subtype: str | None = None
    version: str | None = None
    entrypoint: str | None = None
    session_kind: Any = None
    effort: Any = None
    data: Progress | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    message: Message | None = None
    rendered: Raw = Raw()
    shape: Shape | None = None
    compact_metadata: CompactMetadata | None = None


class Arguments(msgspec.Struct, gc=False):
    name: str = ""
    command: str = ""
    skill: str = ""
    subagent_type: str = ""
    file_path: str = ""


def _without_copies(line: bytes) -> bytes:
    return b"" if line.startswith(b'{"type":"api-request-blob"') else line


FORMAT = Format(decoder(Line), b'"usage"', _without_copies, requests.FORMAT)
_attachment, _arguments = lenient(Attachment), lenient(Arguments)


def _server(tool: str) -> str:
    """Of mcp__SERVER__TOOL; empty for any other name."""
    return tool.split("__")[1] if tool.startswith("mcp__") else ""


def _hook_output(attachment: Attachment) -> int:
    """The characters that reach the model. What a hook merely prints does so at two events."""
    content, is_sent = attachment.content, attachment.type == "hook_additional_context"
    if attachment.type == "hook_success":
        is_sent = attachment.hook_event in ("SessionStart", "UserPromptSubmit")
    texts = (content if isinstance(content, list) else [content]) if is_sent else ()
    return sum(len(text) for text in texts if isinstance(text, str))


class Conversation(Recorder):
    def __init__(self, *, is_subagent: bool) -> None:
        super().__init__(is_subagent=is_subagent)
        self.replies: dict[str, RecordedRequest] = {}
        # By id: what its result is, the tool, and whether a prune may take it.
        self.calls: dict[str, tuple[Entry, str, bool]] = {}
        self.countdown = 0  # Characters of that reminder since the last request.
        self.thought: list[RecordedRequest] = []
        self.server_bytes: dict[str, dict[str, int]] = {}

    def reply(self, request: Request, line: Line, message: Message, usage: requests.Usage) -> None:
        if (recorded := self.replies.get(request.key)) is None:
            recorded = self.replies[request.key] = self.begin_reply()
            # What rides on a result keeps its call whole. A prune may lose only the countdown.
            if recorded.user > self.countdown and self.thread.requests:
                recorded.bulk = self.thread.requests[-1].bulk_written = 0
            self.countdown = 0
            self.effort(line.effort)
            self.answered(recorded, request)
            if self.thread.release not in ("", line.version):
                recorded.wait = Wait.RESTART
            self.thread.release = line.version or ""
            is_in_terminal = line.entrypoint in (None, "cli") and line.session_kind != "bg"
            self.thread.is_embedded = not is_in_terminal
            self.thread.is_headless = (line.entrypoint or "").startswith("sdk")
        if usage.output_tokens_details:
            recorded.thinking = usage.output_tokens_details.thinking_tokens or recorded.thinking
        for each in usage.iterations or ():
            if each.type == "message":
                recorded.context = sum(each.counters()[:4])
        if isinstance(message.content, list):
            for block in message.content:
                recorded.written += len(block.text) + len(block.input)
                if block.type == "tool_use":
                    self._call(block, recorded)
                elif block.type.endswith("thinking"):
                    self.thought.append(recorded)

    def _call(self, block: Block, recorded: RecordedRequest) -> None:
        name, arguments = block.name, _arguments(block.input)
        self.use("tools", name)
        is_shell = name in SHELLS
        entry = shell_entry(arguments.command) if is_shell else ENTRIES.get(name, "other_tools")
        may_go = not (pauses.is_kept(name) or pauses.is_kept_file(arguments.file_path))
        self.calls[block.id] = entry, name, may_go
        if may_go:
            recorded.bulk_written += pauses.bulk(name, len(block.input))
        if name == "Skill":
            self.use("skills", arguments.skill.lstrip("/"))
        elif name in DELEGATING:
            self.thread.delegations += 1
            self.use("subagents", arguments.subagent_type)
        elif server := _server(name):
            self.use("mcp_servers", server)

    def said(self, line: Line, content: str | list[Block]) -> None:
        for block in [Block("text", content)] if isinstance(content, str) else content:
            if block.type == "tool_result":
                self._result(block)
                continue
            if pauses.PRUNE_NOTICE in block.text[:HEAD_BYTES]:
                self._pruned()
            if self.next.wait != Wait.RESTART and not line.is_meta:
                self.next.wait = Wait.PROMPT
            self.enter("summary" if line.is_compact_summary else "user", characters([block]))
            if command := re.search(r"<command-name>/?([\w:.-]{1,100})<", block.text[:HEAD_BYTES]):
                self.use("skills", command[1])

    def _result(self, block: Block) -> None:
        entry, tool, may_go = self.calls.pop(block.tool_use_id, ("other_tools", "", False))
        recorded, content = self.next, block.content
        self.enter(entry, size := characters(content))
        recorded.results += 1
        recorded.wait = max(recorded.wait, WAITS.get(tool, Wait.ANSWER))
        if may_go and not (isinstance(content, list) and any(it.type in IMAGES for it in content)):
            recorded.bulk += pauses.bulk(tool, size)

    def _pruned(self) -> None:
        """A prune is recorded as a compaction with no summary, and a copy of all that stays."""
        if (self.next.compaction or self.next.is_pruned) and not self.next.summary:
            self.next = RecordedRequest(is_pruned=True)

    def restarted(self) -> None:
        """A compaction runs the hooks of a start too."""
        if not (self.next.compaction or self.next.is_pruned):
            self.next.wait = Wait.RESTART

    def attached(self, line: Line, attachment: Attachment) -> None:
        kind = attachment.type
        if attachment.came:
            return
        self._offered(attachment)
        if attachment.hook_event == "SessionStart":
            self.restarted()
        if size := _hook_output(attachment):
            self.thread.hook_output.append((len(self.billed), str(attachment.hook_event), size))
        size = len(line.rendered)
        if not size and (kind == "hook_additional_context" or not kind.startswith(UNSENT)):
            size = len(line.attachment)
        if size and kind == "file":
            self.enter("file_reads", size)
        elif size and self.thread.requests:  # Before the first request, it is part of the prefix.
            self.enter("user", size)
            self.countdown += size * (kind == pauses.COUNTDOWN)

    def _offered(self, attachment: Attachment) -> None:
        kind = attachment.type
        if kind == "skill_listing" and isinstance(attachment.content, str):
            self._offer_skills(attachment.content, attachment.names)
        elif kind == "deferred_tools_delta":
            for name in attachment.added_names:
                self._offer_tool(name, len(name) + 1)
        elif kind == "mcp_instructions_delta":
            for name, text in zip(attachment.added_names, attachment.added_blocks, strict=False):
                self.server_bytes.setdefault(re.sub(r"[^\w-]", "_", name), {})[""] = len(text)
        elif kind == "agent_listing_delta":
            for name, text in zip(attachment.added_types, attachment.added_lines, strict=False):
                self.offer("subagents", name, len(text))
        elif kind == "instructions" and isinstance(attachment.files, list):
            for file in attachment.files:
                with suppress(TypeError, KeyError):
                    self.offer("instructions", str(file["path"]), len(file["content"]))

    def _offer_skills(self, listing: str, names: object) -> None:
        """A description may hold a list of its own, which only `names` tells from the skills."""
        known = set(map(str, names)) if isinstance(names, list) else None
        name, size = "", 0
        for entry in f"\n{listing}".split("\n- ")[1:]:
            found = re.match(r"([\w:.-]{1,100}?)(?:: |\s*$)", entry)
            if found and (known is None or found[1] in known):
                name, size = found[1], 0
            size += len(entry) + 3
            if name:
                self.offer("skills", name, size)

    def shaped(self, shape: Shape) -> None:
        # A later shape may be that of a side request, such as a compaction.
        if not self.thread.lists_tools and shape.tools:
            self.thread.lists_tools = True
            self.offer("system", "system prompt", len(shape.system))
            for tool in shape.tools:
                self._offer_tool(_arguments(tool).name, len(tool))

    def _offer_tool(self, name: str, size: int) -> None:
        if server := _server(name):
            self.server_bytes.setdefault(server, {})[name] = size
        elif name:
            self.offer("tools", name, size)

    def finish(self) -> Thread:
        thread = super().finish()
        for recorded in self.thought:
            # Releases that do not count thinking leave it as the part of the output with no text.
            unseen = recorded.output - round(recorded.written / CHARACTERS_PER_TOKEN)
            recorded.thinking = recorded.thinking or max(unseen, 0)
        for server, sizes in self.server_bytes.items():
            self.offer("mcp_servers", server, sum(sizes.values()))
        return thread


def read(source: Source, deadline: float) -> Reading:
    transcript = requests.Transcript(source, deadline)
    # Early releases wrote a subagent's lines among those of its parent.
    threads: dict[str | None, Conversation] = {}
    current = None
    for line in transcript.records(FORMAT):
        request = transcript.add(line)
        if not isinstance(line, Line):
            continue
        if line.is_sidechain is not None or current is None:
            owner = (line.agent_id or "") if line.is_sidechain else None
            current = threads.get(owner)
            if current is None:
                current = threads[owner] = Conversation(is_subagent=owner is not None)
        message = line.message
        if request and message and message.usage:
            current.reply(request, line, message, message.usage)
        elif line.type == "user" and message and message.content:
            current.said(line, message.content)
        elif line.attachment:
            current.attached(line, _attachment(line.attachment))
        elif line.shape:
            current.shaped(line.shape)
        elif line.subtype == "compact_boundary":
            how = line.compact_metadata or CompactMetadata()
            current.compacted(by_hand=how.trigger == "manual")
        elif line.type == "cost-state" or (line.data and line.data.hook_event == "SessionStart"):
            current.restarted()  # The first is written at an exit.
    if current:
        current.thread.asides = transcript.asides
    transcript.reading.threads = [thread.finish() for thread in threads.values()]
    return transcript.finish()
