"""What the audit keeps of a transcript: sizes and names, in order, and never any text.

An adapter's `events` part has `FACTS`, and a `read` that fills one `Recorder` for each thread.
"""

import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Literal, NamedTuple

import msgspec

from tokenmax.history.records import Request

Entry = Literal["file_reads", "shell", "other_tools", "user", "summary"]
PrefixPart = Literal["system", "instructions", "tools", "skills", "mcp_servers", "subagents"]
Purpose = Literal["compaction", "subagents"]  # Of a request beside the conversation.

# An image costs about as many tokens as this much text, however long its encoding is.
IMAGE_CHARACTERS = 5_000
IMAGES = ("image", "input_image", "document")
# No output cap is lower, so shorter results need not be kept one by one.
LONG_RESULT_CHARACTERS = 1_000
# Enough to see what a command does, and a bound on the time that a look at it takes.
COMMAND_CHARACTERS = 400
_READING = re.compile(
    r"""[;&\n("'`]\s*(?:rtk\ )?
    (?:(?:cat|head|tail|nl|bat|less|type|Get-Content)\ (?![><])|sed\ -n|git\ (?:diff|show)\b)""",
    re.VERBOSE,
)


class Pinging(NamedTuple):
    """How `keep-warm` rereads an agent's cache."""

    every: Callable[[int], float]  # Seconds, for a cache of that lifetime.
    takes: Callable[[str], bool] = lambda model: True
    least_context: int = 0
    while_running: int = 0  # Pings at most, as long as a command or a subagent runs.
    longest_command: float = 0  # Seconds. A longer wait for one was a wait for a permission.
    is_recorded: bool = True  # Whether the history has them.


class Facts(NamedTuple):
    """What a replay must know of an agent, as its current release behaves by default."""

    bytes_per_token: float  # Of its system prompt and tools.
    long_prompt_bytes: Callable[[str], int] = lambda model: 0  # What `short-prompt` takes off.
    pinging: Pinging | None = None
    # Its `cache-ttl` is one provider's setting, which subagents follow. No login gives the hour.
    is_ttl_by_provider: bool = False


class Piece(msgspec.Struct, gc=False):
    """Of a message, as it is decoded."""

    type: str = ""
    text: str = ""


class Compaction(IntEnum):
    NONE = 0
    AUTOMATIC = 1
    MANUAL = 2


class Wait(IntEnum):
    """What the agent waited for between two requests."""

    PROMPT = 0
    ANSWER = 1  # Within a turn: to a question, or for a permission.
    COMMAND = 2
    SUBAGENT = 3
    RESTART = 4


class RecordedRequest(msgspec.Struct, array_like=True, gc=False):
    """One request, and the characters that entered the context since the one before."""

    key: str = ""  # The request's. Its copy in a fork has it too.
    time: float = 0
    context: int = 0  # Less than the request's where that passed over the context twice.
    output: int = 0
    thinking: int = 0  # Tokens of the output.
    written: int = 0  # Characters of the output's text and tool calls.
    file_reads: int = 0
    shell: int = 0
    other_tools: int = 0
    user: int = 0
    summary: int = 0
    entries: int = 0
    long_results: tuple[int, ...] = ()  # Of those that the agent's output cap would cut.
    compaction: int = 0  # The `Compaction` that came before it.
    wait: int = 0  # The `Wait` before it.
    results: int = 0  # The entries that answer a call.
    bulk: int = 0  # Characters that a prune would take off those,
    bulk_written: int = 0  # and off the calls in its output.
    is_pruned: bool = False  # A prune came before it.

    @property
    def characters(self) -> int:
        return self.file_reads + self.shell + self.other_tools + self.user + self.summary


class Thread(msgspec.Struct, array_like=True):
    """One context as it grew: a conversation, or a subagent's."""

    is_subagent: bool = False
    requests: list[RecordedRequest] = []
    asides: dict[str, Purpose] = {}  # By key.
    offered: dict[PrefixPart, dict[str, int]] = {}  # Bytes of the first request, by name.
    used: dict[PrefixPart, set[str]] = {}
    lists_tools: bool = False  # Whether `offered` has every tool.
    delegations: int = 0  # Subagents started, whose own transcripts may be gone.
    release: str = ""  # The last of the agent's that wrote to it.
    is_headless: bool = False  # A script started it, so no person attended.
    is_embedded: bool = False  # It ran in an editor, an app or the background, not in a terminal.
    # These are by the position of a request.
    efforts: dict[int, str] = {}  # From that request on.
    hook_output: list[tuple[int, str, int]] = []  # The hook's event, and the characters it added.
    polls: dict[int, float] = {}  # It only waited for a script, which ran for these seconds.
    # The share of the conversation that a summary's request sends anew. 0: it reads the cache.
    summary_share: float = 0


class Recorder:
    """Takes one thread's events in the order of its transcript."""

    def __init__(self, *, is_subagent: bool = False) -> None:
        self.thread = Thread(is_subagent)
        self.next = RecordedRequest()
        self.billed: list[Request] = []  # One for each of the thread's requests.
        self._effort = ""

    def enter(self, entry: Entry, characters: int, *, is_capped: bool = False) -> None:
        recorded = self.next
        setattr(recorded, entry, getattr(recorded, entry) + characters)
        recorded.entries += 1
        if is_capped and characters > LONG_RESULT_CHARACTERS:
            recorded.long_results += (characters,)

    def compacted(self, *, by_hand: bool = False) -> None:
        self.next = RecordedRequest(
            compaction=Compaction.MANUAL if by_hand else Compaction.AUTOMATIC
        )

    def begin_reply(self) -> RecordedRequest:
        """What enters from now on belongs to the following request."""
        recorded, self.next = self.next, RecordedRequest()
        return recorded

    def answered(self, recorded: RecordedRequest, request: Request) -> None:
        self.thread.requests.append(recorded)
        self.billed.append(request)

    def take_back(self) -> RecordedRequest:
        self.billed.pop()
        return self.thread.requests.pop()

    def finish(self) -> Thread:
        """Only now are the counters final."""
        for recorded, request in zip(self.thread.requests, self.billed, strict=True):
            recorded.key, recorded.time, recorded.output = request.key, request.time, request.output
            billed = request.context
            if not 0 < recorded.context < billed:
                recorded.context = billed
        return self.thread

    def offer(self, part: PrefixPart, name: str, size: int) -> None:
        self.thread.offered.setdefault(part, {})[name] = size

    def effort(self, level: object) -> None:
        """Of the next request to be answered, and those after it."""
        if isinstance(level, str) and level != self._effort:
            self.thread.efforts[len(self.billed)] = self._effort = level[:20]

    def use(self, part: PrefixPart, name: str) -> None:
        self.thread.used.setdefault(part, set()).add(name)


def characters(content: str | Sequence[Piece] | dict[str, msgspec.Raw] | None) -> int:
    if isinstance(content, str):
        return len(content)
    if not content:
        return 0
    if isinstance(content, dict):
        return sum(map(len, content.values()))
    return sum([IMAGE_CHARACTERS if it.type in IMAGES else len(it.text) for it in content])


def shell_entry(command: str) -> Entry:
    """A file printed by the shell is a file read like any other."""
    return "file_reads" if _READING.search(f";{command[:COMMAND_CHARACTERS]}") else "shell"
