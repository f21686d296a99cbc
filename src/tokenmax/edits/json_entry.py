"""Our parts of a JSON settings file: a value, an item of a list, or a hook."""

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
from tokenmax.edits.facts import (
    added,
    fact,
    forgotten,
    replaced,
    with_added,
    with_replaced,
    without,
    without_added,
)
from tokenmax.edits.json_text import SPACE, Dialect, Document, Pointer, parse

WAS_BLANK = "blank"  # the file held no JSON at all
ABSENT = object()


def canonical(value: Any) -> str:
    """One spelling for equal values. Reverse order puts `matcher` and `type` first."""
    if not isinstance(value, dict | list | tuple):
        return json.dumps(value)
    ordered = json.loads(
        json.dumps(value), object_pairs_hook=lambda pairs: dict(sorted(pairs, reverse=True))
    )
    return json.dumps(ordered)


class JsonValue(NamedTuple):
    """A `Setting` at `key`, in objects that the user may share with us."""

    key: tuple[str, ...]
    comments: Dialect = False

    def read(self, data: bytes | None) -> list[str]:
        value = get_at(open_document(data, self.comments), self.key)
        return [] if value is ABSENT else [canonical(value)]

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        document, value = open_document(data, self.comments), json.loads(content)
        if get_at(document, self.key) is ABSENT:
            return _add(data, document, self.key[:-1], self.key[-1], value, facts)
        if old is None:
            facts = with_replaced(facts, self.key, document.source(self.key))
        return encode(document.replace(self.key, value)), facts

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        document, theirs = open_document(data, self.comments), replaced(facts, self.key)
        return _take_out(document, self.comments, self.key, theirs, self.forget(facts))

    def forget(self, facts: Facts) -> Facts:
        return forgotten(facts, self.key)

    def assumed_facts(self) -> Facts:
        return _all_created(self.key[:-1])


class JsonItem(NamedTuple):
    """A `Setting` in the list at `key`: the item that equals `item`, which is canonical JSON.

    With `identity` it is the object whose members of those names equal the item's.
    """

    key: tuple[str, ...]
    item: str
    comments: Dialect = False
    identity: tuple[str, ...] = ()

    def read(self, data: bytes | None) -> list[str]:
        items = self._items(open_document(data, self.comments))
        return [canonical(items[index]) for index in self._matches(items)]

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        document, value = open_document(data, self.comments), json.loads(content)
        items = self._items(document)
        if old is not None:
            pointer: Pointer = (*self.key, self._locate(items, old, facts))
        elif matches := self._matches(items):
            pointer = (*self.key, matches[-1])  # of several, the last one counts
            facts = with_replaced(facts, self._place, document.source(pointer))
            facts = {**facts, fact("position", self._place): matches[-1]}
        else:
            name = self._place[-1]
            later = {ours for ours in added(facts, self.key) if ours > name}
            first = facts.get(self._after, len(items))
            places = (i for i in range(first, len(items)) if self._name(items[i]) in later)
            data, facts = _add(data, document, self.key, None, value, facts, next(places, None))
            return data, {self._after: len(items), **with_added(facts, self.key, name)}
        return encode(document.replace(pointer, value)), facts

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        document, theirs = open_document(data, self.comments), replaced(facts, self._place)
        pointer: Pointer = (*self.key, self._locate(self._items(document), content, facts))
        return _take_out(document, self.comments, pointer, theirs, self.forget(facts))

    def forget(self, facts: Facts) -> Facts:
        return forgotten(without(facts, fact("position", self._place)), self._place)

    def assumed_facts(self) -> Facts:
        return _all_created(self.key)

    @property
    def _place(self) -> tuple[str, ...]:
        return (*self.key, self._name(json.loads(self.item)))

    @property
    def _after(self) -> str:
        """Names the fact that says how many items the list had before we added any."""
        return fact("after", self.key)

    def _essence(self, item: Any) -> Any:
        if self.identity and isinstance(item, dict):
            return {name: item[name] for name in self.identity if name in item}
        return item

    def _name(self, item: Any) -> str:
        return canonical(self._essence(item))

    def _items(self, document: Document) -> list[Any]:
        items = get_at(document, self.key, list)
        return [] if items is ABSENT else items

    def _matches(self, items: list[Any]) -> list[int]:
        return _equal(list(map(self._essence, items)), self._place[-1])

    def _locate(self, items: list[Any], content: str, facts: Facts) -> int:
        """Of equal items, the user's lie above where we put ours, or came later."""
        equal = _equal(items, canonical(json.loads(content)))
        first = facts.get(fact("position", self._place), facts.get(self._after, 0))
        return next((index for index in equal if index >= first), equal[-1])


class JsonHook(NamedTuple):
    """One handler, whose command matches `pattern`, in the list of hook groups at `key`.

    Its content is its group without the other handlers, which are the user's.
    """

    key: tuple[str, ...]
    pattern: str
    comments: Dialect = False

    def read(self, data: bytes | None) -> list[str]:
        return list(self._handlers(open_document(data, self.comments)).values())

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        document, group = open_document(data, self.comments), json.loads(content)
        if old is not None:
            pointer = self._locate(document, old, facts)
            # In place where possible: Codex ties its trust in a hook to the hook's position.
            if json.loads(old) | {"hooks": group["hooks"]} == group:
                return encode(document.replace(pointer, group["hooks"][0])), facts
            if len(get_at(document, pointer[:-1])) == 1:
                return encode(document.replace(pointer[:-2], group)), facts
            document = parse(document.delete(pointer), self.comments)
        groups = get_at(document, self.key, list)
        data, facts = _add(data, document, self.key, None, group, facts)
        return data, {**facts, self._position: 0 if groups is ABSENT else len(groups)}

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        document = open_document(data, self.comments)
        pointer = self._locate(document, content, facts)
        alone = len(get_at(document, pointer[:-1])) == 1
        text = document.delete(pointer[:-2] if alone else pointer)
        return _prune(text, self.comments, self.key, without(facts, self._position))

    def assumed_facts(self) -> Facts:
        return _all_created(self.key)

    @property
    def _position(self) -> str:
        """Names the fact that tells our group from an identical one of the user's."""
        return fact("position", self.key)

    def _handlers(self, document: Document) -> dict[Pointer, str]:
        groups, found = get_at(document, self.key, list), {}
        for g, group in enumerate([] if groups is ABSENT else groups):
            handlers = get_at(document, (*self.key, g, "hooks"), list)
            for h, handler in enumerate([] if handlers is ABSENT else handlers):
                pointer: Pointer = (*self.key, g, "hooks", h)
                command = get_at(document, (*pointer, "command"), str)
                if command is not ABSENT and re.search(self.pattern, command):
                    found[pointer] = canonical(group | {"hooks": [handler]})
        return found

    def _locate(self, document: Document, content: str, facts: Facts) -> Pointer:
        equal = [place for place, found in self._handlers(document).items() if found == content]
        return next((place for place in equal if place[-3] == facts.get(self._position)), equal[-1])


def _is_blank(text: str) -> bool:
    return not text.removeprefix(BOM).strip(SPACE)


def open_document(data: bytes | None, comments: Dialect) -> Document:
    text = decode(data)
    return parse(text + "{}" + newline_of(text) if _is_blank(text) else text, comments)


def get_at(document: Document, pointer: Pointer, kind: type = object) -> Any:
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


def _equal(items: list[Any], content: str) -> list[int]:
    value = json.loads(content)  # `==` is quick, but takes 1 for true
    return [i for i, item in enumerate(items) if item == value and canonical(item) == content]


def _all_created(container: Pointer) -> Facts:
    keys = {fact("created", container[:depth]): True for depth in range(1, len(container) + 1)}
    return {CREATED_FILE: True, **keys}


def _add(
    data: bytes | None,
    document: Document,
    container: tuple[str, ...],
    key: str | None,
    value: Any,
    facts: Facts,
    before: str | int | None = None,
) -> tuple[bytes, Facts]:
    """Add a member (with no key, a list item), and the containers that it lacks."""
    facts = starting_facts(data, facts)
    if data is not None and _is_blank(decode(data)):
        facts = {WAS_BLANK: True}
    while (members := get_at(document, container, list if key is None else dict)) is ABSENT:
        facts = {**facts, fact("created", container): True}
        if key is not None:
            facts = with_added(facts, container, key)
        value = [value] if key is None else {key: value}
        container, key = container[:-1], container[-1]
    if key is not None:
        later = (name for name in added(facts, container) if name > key and name in members)
        before, facts = next(later, None), with_added(facts, container, key)
    if not document.inside(container):
        facts = {**facts, fact("opened", container): True}
    return encode(document.append(container, key, value, before)), facts


def _take_out(
    document: Document, comments: Dialect, pointer: Pointer, theirs: str | None, facts: Facts
) -> tuple[bytes | None, Facts]:
    if theirs is None:
        return _prune(document.delete(pointer), comments, pointer[:-1], facts)
    return encode(parse(document.respell(pointer, theirs), comments).text), facts


def _prune(
    text: str, comments: Dialect, container: Pointer, facts: Facts
) -> tuple[bytes | None, Facts]:
    """Take away, innermost first, what we added to hold a member that is now gone."""
    facts = dict(facts)
    while not (document := parse(text, comments)).inside(container).strip(SPACE):
        start, end = document.span(container)
        if facts.pop(fact("opened", container), False):
            text = text[: start + 1] + text[end - 1 :]
        if not container:
            outside = document.text[:start] + document.text[end:]
            if facts.get(CREATED_FILE) and _is_blank(outside):
                return None, {}
            if facts.pop(WAS_BLANK, False) and _is_blank(outside):
                text = document.text[:start]
            break
        if not facts.pop(fact("created", container), False):
            break
        facts = dict(without_added(facts, container[:-1], str(container[-1])))
        text, container = document.delete(container), container[:-1]
    return encode(text), facts
