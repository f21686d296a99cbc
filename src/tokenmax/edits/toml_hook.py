"""A hook in a TOML file."""

import json
import re
from typing import Any, NamedTuple

from tokenmax.edits import toml_lines
from tokenmax.edits.base import CREATED_FILE, Facts, Unsafe, decode, encode, starting_facts
from tokenmax.edits.json_entry import canonical
from tokenmax.edits.toml_key import TomlKey, parse


class TomlHook(NamedTuple):
    """As `JsonHook`, for a list of groups that is written as `[[key]]` tables."""

    key: tuple[str, ...]
    pattern: str

    def read(self, data: bytes | None) -> list[str]:
        return list(self._handlers(data).values())

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        text, group = decode(data), json.loads(content)
        if old is None:
            text, facts = toml_lines.append_item(text, self.key, group, starting_facts(data, facts))
        else:
            # In place: Codex ties its trust in a hook to the hook's position.
            index, position = self._locate(data, old)
            handlers = self._groups(data)[index]["hooks"]
            handlers[position] = group["hooks"][0]
            text = toml_lines.replace_item(text, self.key, index, group | {"hooks": handlers})
        parse(text)
        return encode(text), facts

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        index, position = self._locate(data, content)
        text, group = decode(data), self._groups(data)[index]
        del group["hooks"][position]
        if group["hooks"]:
            text = toml_lines.replace_item(text, self.key, index, group)
        else:
            text, facts = toml_lines.delete_item(text, self.key, index, facts)
        parse(text)
        return (None, {}) if not text and facts.get(CREATED_FILE) else (encode(text), facts)

    def assumed_facts(self) -> Facts:
        return {}

    def _groups(self, data: bytes | None) -> list[Any]:
        found = TomlKey(self.key).read(data)
        groups = json.loads(found[0]) if found else []
        if not isinstance(groups, list):
            name = ".".join(self.key)
            raise Unsafe(f"{name} must be a list", "Correct or remove that value, then retry.")
        return groups

    def _handlers(self, data: bytes | None) -> dict[tuple[int, int], str]:
        return {
            (index, position): canonical(group | {"hooks": [handler]})
            for index, group in enumerate(self._groups(data))
            if isinstance(group, dict) and isinstance(group.get("hooks"), list)
            for position, handler in enumerate(group["hooks"])
            if isinstance(handler, dict) and re.search(self.pattern, str(handler.get("command")))
        }

    def _locate(self, data: bytes | None, content: str) -> tuple[int, int]:
        return [place for place, found in self._handlers(data).items() if found == content][-1]
