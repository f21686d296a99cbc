"""What entered each request in OpenCode's database, for the audit."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from tokenmax.adapters.opencode.database import Database, Session, newest_release, reading
from tokenmax.adapters.opencode.requests import Messages, Row, decoded
from tokenmax.history.events import (
    IMAGE_CHARACTERS,
    Entry,
    Facts,
    Pinging,
    Recorder,
    Thread,
    Wait,
    shell_entry,
)
from tokenmax.history.lines import decoder
from tokenmax.history.locate import Source
from tokenmax.history.reading import Reading
from tokenmax.history.records import Request

# Release 1's name, then release 2's.
SHELLS, DELEGATES = ("bash", "shell"), ("task", "subagent")
PARTS = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"

# Release 1 asks for a summary with another prompt, and with this much of each result.
SUMMARIZED_CHARACTERS = 2_000

FACTS = Facts(
    bytes_per_token=3.1,  # As measured for Claude's models.
    pinging=Pinging(every=lambda lifetime: 240, is_recorded=False),
    is_ttl_by_provider=True,
)


class Piece(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    mime: str = ""

    def characters(self) -> int:
        """An attached text is in a piece of its own."""
        return len(self.text) + IMAGE_CHARACTERS * self.mime.startswith(
            ("image/", "application/pdf")
        )


class Call(msgspec.Struct, gc=False):
    input: dict[str, Any] | str = {}
    output: str = ""  # In release 1, with `attachments`; release 2 has `content`.
    attachments: list[Piece] = []
    content: list[Piece] = []
    error: Raw = Raw()

    def characters(self) -> int:
        pieces = (piece.characters() for piece in (*self.attachments, *self.content))
        return len(self.output) + len(self.error) + sum(pieces)


class Part(Piece, gc=False):
    tool: str = ""  # In release 1; release 2 has `name`.
    name: str = ""
    state: Raw = Raw()
    auto: bool = True  # Of a compaction.


class Thinking(msgspec.Struct, gc=False):
    reasoning: int | None = None


class Message(msgspec.Struct, gc=False):
    """Release 1 has the `role`, and its content in another table."""

    role: str = ""
    summary: Raw = Raw()  # Of a compaction: true in release 1, its text in release 2.
    error: Raw = Raw()
    reason: str = ""
    status: str = "completed"
    text: str = ""
    name: str = ""  # Of a skill.
    output: Raw = Raw()  # Of a command that the user ran.
    files: list[Piece] = []
    content: list[Part] = []
    tokens: Thinking | None = None


decode_message, decode_part, decode_call = decoder(Message), decoder(Part), decoder(Call)


def read(source: Source, deadline: float) -> Reading:
    def events(database: Database) -> Reading:
        messages = Messages(database, deadline)
        messages.reading.threads = [_thread(messages, *each) for each in messages.conversations()]
        if (newest_release(database) or "").startswith("1.") or "session_v2" not in database.tables:
            for thread in messages.reading.threads:
                thread.summary_share = _summary_share(thread)
        return messages.reading

    return reading(source.path, events)


def _summary_share(thread: Thread) -> float:
    whole = sum(each.characters + each.written for each in thread.requests)
    sizes = (size for each in thread.requests for size in each.long_results)
    return 1 - sum(max(size - SUMMARIZED_CHARACTERS, 0) for size in sizes) / (whole or 1)


def _thread(messages: Messages, session: Session, rows: Iterator[Row]) -> Thread:
    chat, by_hand, database = Recorder(is_subagent=bool(session.parent)), False, messages.database
    chat.thread.release = session.release
    for row in rows:
        request = messages.request(session, row)
        message = decoded(decode_message, row.data) or Message()
        parts = message.content
        if not row.type and "part" in database.tables:
            found = (
                decoded(decode_part, data or b"") for (data,) in database.rows(PARTS, [row.id])
            )
            parts = [part for part in found if part]
        written = sum(part.characters() for part in parts if part.type != "reasoning")
        if row.type == "compaction" or bytes(message.summary) == b"true":
            if request:
                chat.thread.asides[request.key] = "compaction"
            if message.status == "completed" and not message.error:
                chat.compacted(by_hand=by_hand or message.reason == "manual")
                chat.enter("summary", written or len(message.summary))
        elif request or (row.type or message.role) == "assistant":
            _reply(chat, request, message, parts, written)
        else:
            by_hand = any(not part.auto for part in parts)
            _prompt(chat, row.type, message, written)
    return chat.finish()


def _prompt(chat: Recorder, kind: str, message: Message, written: int) -> None:
    if kind == "skill":
        chat.use("skills", message.name)
    if kind == "shell":
        chat.enter("shell", len(message.output))
    elif size := written + len(message.text) + sum(map(Piece.characters, message.files)):
        chat.enter("user", size)
    if "user" in (kind, message.role):
        chat.next.wait = Wait.PROMPT


def _reply(
    chat: Recorder, request: Request | None, message: Message, parts: list[Part], written: int
) -> None:
    recorded = chat.begin_reply() if request else None
    for part in parts:
        if part.type == "tool" and (call := decoded(decode_call, bytes(part.state))):
            written += _call(chat, part.tool or part.name, call)
    if request and recorded:
        recorded.written = written
        recorded.thinking = (message.tokens and message.tokens.reasoning) or 0
        chat.answered(recorded, request)


def _call(chat: Recorder, tool: str, call: Call) -> int:
    """Records its result. Returns the characters that the model wrote for it."""
    arguments = call.input if isinstance(call.input, dict) else {"": call.input}
    entry: Entry = "file_reads" if tool == "read" else "other_tools"
    chat.use("tools", tool)
    chat.next.wait = Wait.ANSWER  # It pings alike, whatever it waits for within a turn.
    if tool in SHELLS:
        entry = shell_entry(str(arguments.get("command")))
    elif tool == "skill":
        chat.use("skills", str(arguments.get("id") or arguments.get("name")))
    elif tool == "execute":  # Release 2 reaches some tools only through code.
        for group, name in re.findall(r"\btools\.(\w+)\.(\w+)", str(arguments.get("code"))):
            chat.use("tools", f"{group}_{name}")
    elif tool in DELEGATES:
        chat.thread.delegations += 1
    chat.enter(entry, call.characters(), is_capped=True)
    return sum(len(str(value)) for value in arguments.values())
