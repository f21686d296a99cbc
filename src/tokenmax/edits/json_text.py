"""Edits JSON, with or without comments, by position, so that every other byte stays."""

import json
import re
from functools import lru_cache
from itertools import accumulate
from typing import Any, Literal, NamedTuple, NoReturn

from tokenmax.edits.base import BOM, MAX_DEPTH, Unsafe, line_at, newline_of, too_deep

Pointer = tuple[str | int, ...]
Dialect = bool | Literal["jsonc"]  # whether comments may stand; "jsonc" allows trailing commas too

SPACE = " \t\r\n"
# An unclosed string or comment matches too: a failed match would be retried at every quote.
STRING = r'"(?:[^"\\]++|\\.)*+"?'
STRING_OR_COMMENT = re.compile(rf"{STRING}|(//[^\r\n]*+|/\*.*?(?:\*/|\Z))", re.DOTALL)
NOT_A_BRACKET = rf'(?s){STRING}|[^"\[\]{{}}]++'
TRAILING_COMMA = rf"(?s){STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])"
GAP = re.compile(r"[ \t\r\n,:]*")
BLANK = re.compile(r"[ \t\r\n]*")
INDENT = re.compile(r"[ \t]*")


def _not_json(name: str) -> NoReturn:
    raise ValueError(name)


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) < 100 else float(digits)  # int() refuses very long ones


DECODER = json.JSONDecoder(parse_int=_integer, parse_constant=_not_json)


class Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class Document:
    """`text` is the file; `code` is the same with all but JSON blanked, so positions agree."""

    def __init__(self, text: str, *, comments: Dialect) -> None:
        self.text = text
        self.code = " " + text[1:] if text.startswith(BOM) else text
        if "//" in text or "/*" in text:
            self.code = STRING_OR_COMMENT.sub(
                _blank_comment if comments else _refuse_comment, self.code
            )
        self._with_commas = self.code
        if comments == "jsonc":
            self.code = re.sub(TRAILING_COMMA, lambda it: " " if it[1] else it[0], self.code)
        self.value = _parse(self.code)

    def span(self, pointer: Pointer) -> tuple[int, int]:
        start, end = len(self.code) - len(self.code.lstrip(SPACE)), len(self.code.rstrip(SPACE))
        for key in pointer:
            # Of two equal keys the last one counts, as in the agents' parsers.
            member = [member for member in self._members(start) if member.key == key][-1]
            start, end = member.value_start, member.end
        return start, end

    def inside(self, pointer: Pointer) -> str:
        """The text between a container's brackets."""
        start, end = self.span(pointer)
        return self.text[start + 1 : end - 1]

    def append(
        self, pointer: Pointer, key: str | None, value: Any, before: str | int | None = None
    ) -> str:
        """Add a member: last, or above `before` if that parts no comment from what it describes.

        An empty pair of brackets is opened onto lines of its own.
        """
        text, (start, end) = self.text, self.span(pointer)
        members, newline = self._members(start), newline_of(text)
        # After any comments, so that they stay beside what they describe.
        position = len(text[: end - 1].rstrip(SPACE))
        tail = members[-1].end if members else start + 1
        head = members[0].start if members else tail
        opens = end - start == 2 and (not pointer or self._is_multiline())
        name = "" if key is None else json.dumps(key, ensure_ascii=False) + ": "
        if opens or "\n" in text[start:head] + text[tail:end]:
            outer = self._indent_at(start)
            own_line = "\n" in text[start:head]
            indent = self._indent_at(head) if own_line else outer + self._indent_unit()
            new = newline + indent + name + self._format(value, indent)
            new += newline + outer if opens else ""
        else:
            new = (" " if members else "") + name + json.dumps(value, ensure_ascii=False)
        above = start
        for member in members if before is not None else ():
            if member.key == before and "/" not in text[above : member.start]:
                own = new.lstrip(SPACE)
                return f"{text[: member.start]}{own},{new[: -len(own)]}{text[member.start :]}"
            above = member.end
        if self._comma_after(tail) is not None:
            return f"{text[:position]}{new},{text[position:]}"
        return text[:tail] + ("," if members else "") + text[tail:position] + new + text[position:]

    def replace(self, pointer: Pointer, value: Any) -> str:
        start, end = self.span(pointer)
        if "\n" in self.text[start:end]:
            new = self._format(value, self._indent_at(start))
        else:
            new = json.dumps(value, ensure_ascii=False)
        return self.text[:start] + new + self.text[end:]

    def source(self, pointer: Pointer) -> str:
        start, end = self.span(pointer)
        return self.text[start:end]

    def respell(self, pointer: Pointer, source: str) -> str:
        start, end = self.span(pointer)
        return self.text[:start] + source + self.text[end:]

    def delete(self, pointer: Pointer) -> str:
        """Take out a member, the space before it and one comma: the reverse of `append`."""
        text, members = self.text, self._members(self.span(pointer[:-1])[0])
        index = max(i for i, member in enumerate(members) if member.key == pointer[-1])
        member = members[index]
        start = len(text[: member.start].rstrip(SPACE))
        above, below = text[:start], text[member.end :]
        if (comma := self._comma_after(member.end)) is not None:
            rest, is_tight = text[comma + 1 :], start == member.start and index + 1 < len(members)
            below = text[member.end : comma] + (rest.lstrip(" ") if is_tight else rest)
        elif index:
            comma = self.code.index(",", members[index - 1].end)
            above = text[:comma] + text[comma + 1 : start]
        last_code = len(self._with_commas[:start].rstrip(SPACE))
        comments = STRING_OR_COMMENT.findall(text, last_code, start)
        if comments and comments[-1].startswith("//") and not re.match(r"[ \t]*[\r\n]", below):
            above += text[start : member.start]  # or the comment would swallow what follows
        return above + below

    def _comma_after(self, end: int) -> int | None:
        position = _skip(BLANK, self._with_commas, end)
        return position if self._with_commas[position] == "," else None

    def _members(self, start: int) -> list[Member]:
        code, members = self.code, list[Member]()
        position = _skip(GAP, code, start + 1)
        while code[position] not in "]}":
            key: str | int = len(members)
            value_start = position
            if code[start] == "{":
                key, key_end = DECODER.raw_decode(code, position)
                value_start = _skip(GAP, code, key_end)
            end = DECODER.raw_decode(code, value_start)[1]
            members.append(Member(key, position, value_start, end))
            position = _skip(GAP, code, end)
        return members

    def _is_multiline(self) -> bool:
        return "\n" in self.code.strip(SPACE)

    def _indent_at(self, offset: int) -> str:
        line_start = self.text.rfind("\n", 0, offset) + 1
        return self.text[line_start : _skip(INDENT, self.text, line_start)]

    def _indent_unit(self) -> str:
        first = re.search(r'\n([ \t]+)"', self.code)
        return first[1] if first else "  "

    def _format(self, value: Any, indent: str) -> str:
        lines = json.dumps(value, indent=self._indent_unit(), ensure_ascii=False)
        return lines.replace("\n", newline_of(self.text) + indent)


@lru_cache(maxsize=2)
def parse(text: str, comments: Dialect) -> Document:
    return Document(text, comments=comments)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _blank_comment(found: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0]


def _refuse_comment(found: re.Match[str]) -> str:
    if found[1]:
        raise Unsafe(
            "a comment, which makes the agent ignore every hook in this file",
            "Remove the comment, then retry.",
            line_at(found.string, found.start()),
        )
    return found[0]


def _parse(code: str) -> Any:
    if code.count("[") + code.count("{") > MAX_DEPTH:
        steps = (1 if bracket in "[{" else -1 for bracket in re.sub(NOT_A_BRACKET, "", code))
        if any(depth > MAX_DEPTH for depth in accumulate(steps)):
            raise too_deep()
    try:
        return DECODER.decode(code)
    except json.JSONDecodeError as error:
        before, after = code[: error.pos].rstrip(SPACE), code[error.pos :].lstrip(SPACE + ",")
        trailing = "," in (before[-1:], code[error.pos : error.pos + 1]) and after[:1] in ("]", "}")
        cause, line = error.msg.removesuffix(" at"), error.lineno
        if trailing:
            cause, line = "a comma before a closing bracket", line_at(code, len(before))
    except ValueError as error:
        bare = re.sub(STRING, "", code, flags=re.DOTALL)
        cause, line = f"{error} is not a JSON value", line_at(bare, bare.find(str(error)))
    raise Unsafe(f"invalid JSON ({cause})", "Correct that line, then retry.", line)
