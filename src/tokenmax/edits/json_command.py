"""A setting with room for one shell command, such as a status line, that we share with the user.

Theirs is quoted inside ours as the file spelled it, and ours says what else we added. So it comes
back byte for byte with no record, and it runs as before once our program is gone.
"""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from tokenmax.edits.base import Facts, Unsafe, encode
from tokenmax.edits.json_entry import ABSENT, JsonValue, canonical, get_at, open_document
from tokenmax.edits.json_text import Document, parse

REFRESH, REFRESH_SECONDS = "refreshInterval", 30
# A command of this same file; or a copy of the one that this file's setting hides.
OWN, COPY = "tm_own", "tm_copy"

# The dot keeps the input's last line end. The output of a command that fails is never shown.
_BEFORE_OURS = '; tm_in=$(cat; echo .); tm_pass() { printf %s "${tm_in%.}"; }; tm_line=$(tm_pass | '
_AFTER_OURS = (
    '); if [ -z "$tm_line" ]; then tm_pass | (eval "$NAME"); '
    'else tm_out=$(tm_pass | (eval "$NAME")) || tm_out=; '
    """printf '%s\\n' ${tm_out:+"$tm_out"} "$tm_line"; fi"""
)
_ADDED_REFRESH = f" # tokenmax added {REFRESH}"
_QUOTED = rf"({OWN}|{COPY})='((?:[^']|'\\'')*+)'(?=; tm_in=)"
_ESCAPE_OR_QUOTE = r"(\\u0027|')|\\."
_CHARACTER = r"(?is)\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|."


class Shared(NamedTuple):
    """What such a setting holds."""

    ours: str | None = None
    theirs: str | None = None
    copied: str | None = None
    added_refresh: bool = False


class JsonCommand(NamedTuple):
    """The object at `key`. `pattern` finds a mention of our command, and `is_ours` knows its line.

    Its content has our `command`, the refresh if we add one, and any command that we `copied`.
    """

    key: tuple[str, ...]
    pattern: str
    is_ours: Callable[[str], object]

    def read(self, data: bytes | None) -> list[str]:
        document = open_document(data, False)
        if (command := get_at(document, self._command, str)) is ABSENT:
            return []
        found = self.taken_apart(get_at(document, self.key))
        if found.ours is None:
            return [canonical({"edited": command})] if re.search(self.pattern, command) else []
        refresh = REFRESH_SECONDS if found.added_refresh else None
        content = {"command": found.ours, "copied": found.copied, REFRESH: refresh}
        return [canonical({name: it for name, it in content.items() if it is not None})]

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        document, wanted = open_document(data, False), json.loads(content)
        if get_at(document, self.key) is ABSENT:
            value = {"type": "command", "command": ""}
            data, facts = JsonValue(self.key).put(data, json.dumps(value), facts)
            document, theirs = open_document(data, False), None
        elif get_at(document, self._command, str) is ABSENT:
            hint = "Correct or remove that value, then retry."
            raise Unsafe(f"{'.'.join(self.key)} has no command", hint)
        else:
            theirs = document.source(self._command) if old is None else self._theirs(document)
            document = self._without_refresh(document)
        adds = REFRESH in wanted and REFRESH not in get_at(document, self.key)
        if adds:
            document = parse(document.append(self.key, REFRESH, wanted[REFRESH]), False)
        source = _spelled(wanted["command"])
        if theirs is not None:
            source = _around(OWN, theirs, wanted["command"], adds)
        elif "copied" in wanted:
            source = _around(COPY, json.dumps(wanted["copied"]), wanted["command"], adds)
        return encode(document.respell(self._command, source)), facts

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        document = open_document(data, False)
        if (theirs := self._theirs(document)) is None:
            return JsonValue(self.key).remove(data, content, facts)
        return encode(self._without_refresh(document).respell(self._command, theirs)), facts

    def assumed_facts(self) -> Facts:
        return JsonValue(self.key).assumed_facts()

    def taken_apart(self, setting: Any) -> Shared:
        if not isinstance(setting, dict) or not isinstance(command := setting.get("command"), str):
            return Shared()
        has_refresh = setting.get(REFRESH) == REFRESH_SECONDS
        if not (quoted := re.match(_QUOTED, command)):
            is_ours = re.search(self.pattern, command) and self.is_ours(command)
            return Shared(command, added_refresh=has_refresh) if is_ours else Shared(theirs=command)
        name, inner = quoted[1], quoted[2].replace("'\\''", "'")
        rest = command[quoted.end() :].removesuffix(_ADDED_REFRESH)
        line = rest.removeprefix(_BEFORE_OURS).removesuffix(_AFTER_OURS.replace("NAME", name))
        return Shared(
            line if self.is_ours(line) else None,
            inner if name == OWN else None,
            inner if name == COPY else None,
            has_refresh and _ADDED_REFRESH in command[quoted.end() :],
        )

    @property
    def _command(self) -> tuple[str, ...]:
        return (*self.key, "command")

    def _theirs(self, document: Document) -> str | None:
        """The source of the user's command inside ours."""
        quoted = re.match(_QUOTED, get_at(document, self._command))
        if not quoted or quoted[1] != OWN:
            return None
        source = re.findall(_CHARACTER, document.source(self._command)[1:-1])
        kept = (found.start() for found in re.finditer(r"'\\''|.", quoted[2], re.DOTALL))
        return f'"{"".join(source[quoted.start(2) + index] for index in kept)}"'

    def _without_refresh(self, document: Document) -> Document:
        if not self.taken_apart(get_at(document, self.key)).added_refresh:
            return document
        return parse(document.delete((*self.key, REFRESH)), False)


def _around(name: str, theirs: str, line: str, added_refresh: bool) -> str:
    """`theirs` and the result are JSON strings, as a file spells them."""
    quoted = re.sub(_ESCAPE_OR_QUOTE, lambda it: it[0] + "\\\\''" * bool(it[1]), theirs[1:-1])
    rest = _BEFORE_OURS + line + _AFTER_OURS.replace("NAME", name) + _ADDED_REFRESH * added_refresh
    return f"\"{name}='{quoted}'{_spelled(rest)[1:]}"


def _spelled(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
