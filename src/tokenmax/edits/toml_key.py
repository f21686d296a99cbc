"""One key of a TOML file, at any depth and in any spelling."""

import json
import re
from functools import lru_cache
from typing import Any, NamedTuple

import tomli

from tokenmax.edits import toml_lines
from tokenmax.edits.base import (
    BOM,
    CREATED_FILE,
    MAX_DEPTH,
    Facts,
    Unsafe,
    decode,
    encode,
    line_at,
    starting_facts,
    too_deep,
)
from tokenmax.edits.facts import fact, forgotten, replaced, with_added, with_replaced
from tokenmax.edits.toml_text import spell

MAX_KEY_PARTS = 16  # the parser's time and memory grow with the square of a key's parts
# An unclosed string matches too: a failed match would be retried at every quote.
STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]++|\\.)*+"?|#[^\n]*+'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}|'[^'\n]*+'?",
    re.DOTALL,
)
EXCESSES = {
    f"a key of more than {MAX_KEY_PARTS} parts": rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{MAX_KEY_PARTS}}}",
    "a number that is too long": r"\b0[xob]\w{500}",  # Python could not print it
}


class TomlKey(NamedTuple):
    """A `Setting`."""

    key: tuple[str, ...]

    def read(self, data: bytes | None) -> list[str]:
        value: Any = parse(decode(data))
        for depth, name in enumerate(self.key):
            if not isinstance(value, dict):
                raise Unsafe(
                    f"{'.'.join(self.key[:depth])} must be a table",
                    "Correct or remove that value, then retry.",
                )
            if name not in value:
                return []
            value = value[name]
        return [json.dumps(value, default=str)]

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        return self._put_source(data, spell(json.loads(content)), facts, old)

    def _put_source(
        self, data: bytes | None, source: str, facts: Facts, old: str | None
    ) -> tuple[bytes, Facts]:
        """As `put`, for a value that is spelled as TOML."""
        text, path, facts = decode(data), self.key, starting_facts(data, facts)
        if self.read(data):
            start, end = self._span(text)
            if old is None:
                facts = with_replaced(facts, path, text[start:end])
            text = text[:start] + source + text[end:]
        else:
            text, facts = toml_lines.insert(text, path, source, facts)
            facts = with_added(facts, path[:-1], path[-1])
        parse(text)
        return encode(text), facts

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        if (theirs := replaced(facts, self.key)) is not None:
            return self._put_source(data, theirs, self.forget(facts), content)
        self._span(text := decode(data))
        text, facts = toml_lines.delete(text, self.key, self.forget(facts))
        return (None, {}) if not text and facts.get(CREATED_FILE) else (encode(text), facts)

    def forget(self, facts: Facts) -> Facts:
        return forgotten(facts, self.key)

    def assumed_facts(self) -> Facts:
        table = self.key[:-1]
        return {CREATED_FILE: True} | ({fact("created", table): True} if table else {})

    def _span(self, text: str) -> tuple[int, int]:
        """Of the value."""
        parse(text)
        if entry := toml_lines.find(text, self.key):
            return entry.value_start, entry.end
        name = ".".join(self.key)
        raise Unsafe(f"{name} is not set on one line", "Delete that setting, then retry.")


@lru_cache(maxsize=2)
def parse(text: str) -> dict[str, Any]:
    code = STRING_OR_COMMENT.sub(lambda found: "_" + "\n" * found[0].count("\n"), text)
    for cause, pattern in EXCESSES.items():
        if found := re.search(pattern, code):
            raise Unsafe(cause, "Correct that line, then retry.", line_at(code, found.start()))
    try:
        settings = tomli.loads(text.removeprefix(BOM))
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise Unsafe(
            f"invalid TOML ({str(error).partition(' (at ')[0]})",
            "Correct that line. Text needs straight quotes; use 'single' ones around a backslash.",
            int(line[1]) if line else text.count("\n") + 1,
        ) from None
    level: list[Any] = [settings]
    for _ in range(MAX_DEPTH):
        inner = (v for item in level for v in (item.values() if isinstance(item, dict) else item))
        if not (level := [value for value in inner if isinstance(value, dict | list)]):
            return settings
    raise too_deep()
