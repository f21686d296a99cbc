"""What the scripted model is told to do and what it saw, in terms that fit every agent."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

Json = dict[str, Any]
BYTES_PER_TOKEN = 4


class Usage(NamedTuple):
    """`input` is fresh input alone. Only Anthropic and Responses can report `cache_write`."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def all_input(self) -> int:
        return self.input + self.cache_read + self.cache_write


class Shell(NamedTuple):
    """Run a command with the agent's shell tool. `extra` adds that tool's own arguments."""

    command: str
    extra: Mapping[str, object] = {}


class Call(NamedTuple):
    """Call one of the agent's tools by its own name. A string is a free-form tool's input."""

    name: str
    arguments: Mapping[str, object] | str


class Say(NamedTuple):
    """Answer with text, which ends the agent's turn."""

    text: str


class RawRequest(NamedTuple):
    """`size` is in bytes as sent. `tool_results` maps each call's id to its output, in order."""

    api: str
    model: str
    body: Json
    size: int
    tools: tuple[str, ...]
    tool_results: Mapping[str, str]

    @property
    def text(self) -> str:
        """Every string in the request, free of JSON escapes."""
        return "\n".join(strings_in(self.body))


def usage_by_size(request: RawRequest, step: Shell | Call | Say) -> Usage:
    reply_size = len(json.dumps(step))
    return Usage(input=request.size // BYTES_PER_TOKEN, output=1 + reply_size // BYTES_PER_TOKEN)


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
