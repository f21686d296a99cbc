"""One top-level key of a TOML file."""

import json
import re
import tomllib
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from tokenmax.edits.base import (
    BOM,
    CREATED_FILE,
    MAX_DEPTH,
    Facts,
    Unsafe,
    decode,
    encode,
    newline_of,
    starting_facts,
    too_deep,
)

# Editors look for the schema on the first line.
HEAD = re.compile(r"\ufeff?(?:#:schema.*\n)?")
MAX_LOOKALIKES = 20  # lines inside strings that look like our key; each costs a parse


class TomlKey(NamedTuple):
    """Only our line passes through tomlkit, which may regroup the tables of a whole file."""

    key: str

    def read(self, data: bytes | None) -> list[str]:
        settings = parse(decode(data))
        return [json.dumps(settings[self.key], default=str)] if self.key in settings else []

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        import tomlkit

        text = decode(data)
        if old is None:
            # At the top, since a key below a [table] would belong to that table.
            start = end = len(HEAD.findall(text[:1000])[0])
            line = tomlkit.dumps({self.key: json.loads(content)}).replace("\n", newline_of(text))
        else:
            start, end = self._line(text)
            setting = tomlkit.parse(text[start:end])
            setting[self.key] = json.loads(content)
            line = setting.as_string()
        return encode(text[:start] + line + text[end:]), starting_facts(data, facts)

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        import tomlkit

        text = decode(data)
        start, end = self._line(text)
        trivia = next(item for key, item in tomlkit.parse(text[start:end]).body if key).trivia
        comment = trivia.comment + trivia.trail if trivia.comment else ""
        rest = encode(text[:start] + comment + text[end:])
        return (None, {}) if not rest and facts.get(CREATED_FILE) else (rest, facts)

    def assumed_facts(self) -> Facts:
        return {CREATED_FILE: True}

    def _line(self, text: str) -> tuple[int, int]:
        """The line without which the file says the same, less our key."""
        others = repr({key: value for key, value in parse(text).items() if key != self.key})
        pattern = rf"""(?m)(?:^|(?<=\A\ufeff))[ \t]*(["']?){re.escape(self.key)}\1[ \t]*=.*\n?"""
        for line in islice(re.finditer(pattern, text), MAX_LOOKALIKES):
            try:
                if repr(parse(text[: line.start()] + text[line.end() :])) == others:
                    return line.span()
            except Unsafe:
                continue
        raise Unsafe(f"{self.key} is not set on one line", "Delete that setting, then retry.")


@lru_cache(maxsize=2)
def parse(text: str) -> dict[str, Any]:
    try:
        settings = tomllib.loads(text.removeprefix(BOM))
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise Unsafe(
            f"invalid TOML ({str(error).partition(' (at ')[0]})",
            "Correct that line, then retry.",
            int(line[1]) if line else text.count("\n") + 1,
        ) from None
    level: list[Any] = [settings]
    for _ in range(MAX_DEPTH):
        inner = (v for item in level for v in (item.values() if isinstance(item, dict) else item))
        if not (level := [value for value in inner if isinstance(value, dict | list)]):
            return settings
    raise too_deep()
