"""The text and values that we write, filled in for a set of tools."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

from tokenmax.edits.json_entry import canonical
from tokenmax.recipes.hook_lines import PORTABLE, Form, parse_line, plain_form
from tokenmax.recipes.recipe import Part
from tokenmax.recipes.tools import known_tools
from tokenmax.resources import resource

PLACEHOLDER = re.compile(r"<%(\w+)%>")
BLOCK = "guidance/block.md"
# A project's block names its tools, so that every teammate's machine writes the same text.
TOOL_LIST = re.compile(r"^<!-- tools: ([\w,-]+) -->$", re.MULTILINE)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


class Context(NamedTuple):
    tools: tuple[str, ...]
    scope: str
    form: Form = PORTABLE  # of the hook lines that this machine needs
    levers: Mapping[str, Any] = {}  # their values


def render(part: Part, context: Context) -> str:
    """The part's content, spelled as its edit reads it back."""
    if part.template:
        levers = {name: context.levers[name] for name in part.levers if name in context.levers}
        text = _fill(part.template, context._replace(levers=levers))
        return text if part.kind == "block" else text + "\n"
    if part.kind == "line":
        return str(part.value)
    if not part.runs:
        return canonical(part.value)
    is_shared = context.scope == "project" and not part.personal
    line = (PORTABLE if is_shared else context.form).line(part.runs)
    return canonical(part.value).replace(canonical(part.runs), canonical(line))


def line_in(content: str) -> str | None:
    """The command line of ours in a part's content, however it starts the program."""
    return next(filter(parse_line, map(json.loads, _STRING.findall(content))), None)


def is_our_text(part: Part, content: str, context: Context) -> bool:
    """Whether we would write this, for some set of tools or on some machine.

    A cap or rtk's own hook is never known by its text: the user may have typed the same.
    """
    if part.kind == "command":
        return "command" in json.loads(content)
    if part.runs and (line := line_in(content)):
        plain = json.loads(content.replace(canonical(line), canonical(plain_form(line))))
        return plain in (part.value, part.formerly and {**part.value, **part.formerly})
    if not part.template:
        return False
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
        case "levers":
            return json.dumps(context.levers)
        case "block" | "guide":
            return _fill(f"guidance/{name}.md", context)
    raise KeyError(name)
