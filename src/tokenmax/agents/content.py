"""The text and values that we write, filled in for a set of tools."""

import json
import re
import sys
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from tokenmax.agents.recipes import Part
from tokenmax.agents.tools import known_tools
from tokenmax.edits.json_entry import canonical
from tokenmax.resources import resource

PLACEHOLDER = re.compile(r"<%(\w+)%>")
BLOCK = "guidance/block.md"
# A project's block names its tools, so that every teammate's machine writes the same text.
TOOL_LIST = re.compile(r"^<!-- tools: ([\w,-]+) -->$", re.MULTILINE)


class Context(NamedTuple):
    tools: tuple[str, ...]
    scope: str


def render(part: Part, context: Context) -> str:
    """The part's content, spelled as its edit reads it back."""
    if part.template:
        text = _fill(part.template, context)
        return text if part.kind == "block" else text + "\n"
    as_json = PLACEHOLDER.sub(
        lambda found: json.dumps(_value(found[1], context))[1:-1], json.dumps(part.value)
    )
    return canonical(json.loads(as_json))


def is_our_text(part: Part, content: str, context: Context) -> bool:
    """Whether we would write this, for some set of tools or on some machine.

    A cap or rtk's own hook is never known by its text: the user may have typed the same.
    """
    if not part.template:
        value = canonical(part.value)
        pattern = re.escape(value).replace(re.escape("<%tokenmax%>"), r'[^"]*\btokenmax[^" ]*')
        return "tokenmax" in value and bool(re.fullmatch(pattern, content))
    names, found = tuple(known_tools()), words_of(content)
    sets = (tools for size in range(len(names) + 1) for tools in combinations(names, size))
    return any(found == words_of(render(part, context._replace(tools=tools))) for tools in sets)


def began_as_our_text(part: Part, content: str, context: Context) -> bool:
    """Whether it still has the longest line that we write for every set of tools."""
    lines = render(part, context._replace(tools=())).splitlines()
    return max(lines, key=len) in content or listed_tools(content) is not None


def words_of(text: str) -> str:
    """Without the empty lines and the spaces at line ends, which formatters add and remove."""
    first, *rest = (line.rstrip() for line in text.split("\n"))
    return "\n".join([first, *filter(None, rest)])


def listed_tools(guidance: str) -> tuple[str, ...] | None:
    listed = TOOL_LIST.search(guidance)
    return in_order(listed[1].split(",")) if listed else None


def in_order(tools: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in known_tools() if name in tools)


@cache
def _template(name: str) -> str:
    return resource(f"templates/{name}").read_text("utf-8")


def _fill(name: str, context: Context) -> str:
    text = PLACEHOLDER.sub(lambda found: _value(found[1], context), _template(name)).rstrip("\n")
    if name == BLOCK and context.scope == "project":
        text += f"\n<!-- tools: {','.join(context.tools) or 'none'} -->"
    return text


def _value(name: str, context: Context) -> str:
    tools = [known_tools()[tool] for tool in context.tools]
    match name:
        case "tool_lines":
            return "\n".join(f"- {tool.line}" for tool in tools if tool.line)
        case "tool_guides":
            return "\n\n".join(tool.guide for tool in tools)
        case "block" | "guide":
            return _fill(f"guidance/{name}.md", context)
        case "tokenmax":
            return _own_command()
    raise KeyError(name)


def _own_command() -> str:
    """This program as a shell reads it. By full path: an agent's PATH may not be the user's."""
    import shlex

    python = Path(sys.executable)
    for script in (python.with_name("tokenmax"), python.with_name("tokenmax.exe")):
        if script.is_file():
            return shlex.quote(script.as_posix())
    # -P keeps a project's own modules from standing in for ours.
    return f"{shlex.quote(python.as_posix())} -P -m tokenmax"
