"""Our parts of a JSON settings file: one hook, or one value."""

import json
import re
from typing import Any, NamedTuple

from tokenmax.edits.base import (
    BOM,
    CREATED_FILE,
    Facts,
    Unsafe,
    decode,
    encode,
    line_at,
    newline_of,
    starting_facts,
)
from tokenmax.edits.json_text import SPACE, Document, Pointer, parse

WAS_BLANK = "blank"  # the file held no JSON at all
ABSENT = object()


def canonical(value: Any) -> str:
    """One spelling for equal values. Reverse order puts `matcher` and `type` first."""
    ordered = json.loads(
        json.dumps(value), object_pairs_hook=lambda pairs: dict(sorted(pairs, reverse=True))
    )
    return json.dumps(ordered)


class JsonValue(NamedTuple):
    key: tuple[str, ...]
    comments: bool = False

    def read(self, data: bytes | None) -> list[str]:
        value = _get(_open(data, self.comments), self.key)
        return [] if value is ABSENT else [canonical(value)]

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        document, value = _open(data, self.comments), json.loads(content)
        if old is not None:
            return encode(document.replace(self.key, value)), facts
        return _add(data, document, self.key[:-1], self.key[-1], value, facts)

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        text = _open(data, self.comments).delete(self.key)
        return _prune(text, self.comments, self.key[:-1], facts)

    def assumed_facts(self) -> Facts:
        return _all_created(self.key[:-1])


class JsonHook(NamedTuple):
    """One handler, whose command matches `pattern`, in the list of hook groups at `key`.

    Its content is its group without the other handlers, which are the user's.
    """

    key: tuple[str, ...]
    pattern: str
    comments: bool = False

    def read(self, data: bytes | None) -> list[str]:
        return list(self._handlers(_open(data, self.comments)).values())

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        document, group = _open(data, self.comments), json.loads(content)
        if old is not None:
            pointer = self._locate(document, old, facts)
            # In place where possible: Codex ties its trust in a hook to the hook's position.
            if json.loads(old) | {"hooks": group["hooks"]} == group:
                return encode(document.replace(pointer, group["hooks"][0])), facts
            if len(_get(document, pointer[:-1])) == 1:
                return encode(document.replace(pointer[:-2], group)), facts
            document = parse(document.delete(pointer), self.comments)
        groups = _get(document, self.key, list)
        data, facts = _add(data, document, self.key, None, group, facts)
        return data, {**facts, self._position: 0 if groups is ABSENT else len(groups)}

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        document = _open(data, self.comments)
        pointer = self._locate(document, content, facts)
        alone = len(_get(document, pointer[:-1])) == 1
        text = document.delete(pointer[:-2] if alone else pointer)
        facts = {name: fact for name, fact in facts.items() if name != self._position}
        return _prune(text, self.comments, self.key, facts)

    def assumed_facts(self) -> Facts:
        return _all_created(self.key)

    @property
    def _position(self) -> str:
        """Names the fact that tells our group from an identical one of the user's."""
        return _fact("position", self.key)

    def _handlers(self, document: Document) -> dict[Pointer, str]:
        groups, found = _get(document, self.key, list), {}
        for g, group in enumerate([] if groups is ABSENT else groups):
            handlers = _get(document, (*self.key, g, "hooks"), list)
            for h, handler in enumerate([] if handlers is ABSENT else handlers):
                pointer: Pointer = (*self.key, g, "hooks", h)
                command = _get(document, (*pointer, "command"), str)
                if command is not ABSENT and re.search(self.pattern, command):
                    found[pointer] = canonical(group | {"hooks": [handler]})
        return found

    def _locate(self, document: Document, content: str, facts: Facts) -> Pointer:
        equal = [place for place, found in self._handlers(document).items() if found == content]
        return next((place for place in equal if place[-3] == facts.get(self._position)), equal[-1])


def _is_blank(text: str) -> bool:
    return not text.removeprefix(BOM).strip(SPACE)


def _open(data: bytes | None, comments: bool) -> Document:
    text = decode(data)
    return parse(text + "{}" + newline_of(text) if _is_blank(text) else text, comments)


def _get(document: Document, pointer: Pointer, kind: type = object) -> Any:
    """The value, or ABSENT. Refuses a wrong type on the way to it."""
    value = document.value
    kinds: list[Any] = [dict if isinstance(key, str) else list for key in pointer] + [kind]
    for depth, expected in enumerate(kinds):
        if not isinstance(value, expected):
            name = ".".join(map(str, pointer[:depth])) or "the top level"
            noun = {dict: "an object", list: "a list", str: "a string"}[expected]
            line = line_at(document.text, document.span(pointer[:depth])[0])
            raise Unsafe(
                f"{name} must be {noun}", "Correct or remove that value, then retry.", line
            )
        if depth < len(pointer):
            if expected is dict and pointer[depth] not in value:
                return ABSENT
            value = value[pointer[depth]]
    return value


def _fact(what: str, pointer: Pointer) -> str:
    return f"{what} /{'/'.join(map(str, pointer))}"


def _all_created(container: Pointer) -> Facts:
    keys = {_fact("created", container[:depth]): True for depth in range(1, len(container) + 1)}
    return {CREATED_FILE: True, **keys}


def _add(
    data: bytes | None,
    document: Document,
    container: tuple[str, ...],
    key: str | None,
    value: Any,
    facts: Facts,
) -> tuple[bytes, Facts]:
    """Add a member (with no key, a list item), and the containers that it lacks."""
    facts = starting_facts(data, facts)
    if data is not None and _is_blank(decode(data)):
        facts = {WAS_BLANK: True}
    while _get(document, container, list if key is None else dict) is ABSENT:
        facts[_fact("created", container)] = True
        value = [value] if key is None else {key: value}
        container, key = container[:-1], container[-1]
    if not document.inside(container):
        facts[_fact("opened", container)] = True
    return encode(document.append(container, key, value)), facts


def _prune(
    text: str, comments: bool, container: Pointer, facts: Facts
) -> tuple[bytes | None, Facts]:
    """Take away, innermost first, what we added to hold a member that is now gone."""
    facts = dict(facts)
    while not (document := parse(text, comments)).inside(container).strip(SPACE):
        start, end = document.span(container)
        if facts.pop(_fact("opened", container), False):
            text = text[: start + 1] + text[end - 1 :]
        if not container:
            outside = document.text[:start] + document.text[end:]
            if facts.get(CREATED_FILE) and _is_blank(outside):
                return None, {}
            if facts.pop(WAS_BLANK, False) and _is_blank(outside):
                text = document.text[:start]
            break
        if not facts.pop(_fact("created", container), False):
            break
        text, container = document.delete(container), container[:-1]
    return encode(text), facts
