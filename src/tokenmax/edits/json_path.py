"""The path of a file of ours, in a JSON list of the files that an agent loads."""

import json
import re
from typing import NamedTuple

from tokenmax.edits.base import Facts
from tokenmax.edits.json_entry import ABSENT, JsonItem, canonical, get_at, open_document
from tokenmax.edits.json_text import Dialect


class JsonPath(NamedTuple):
    """The string that matches `pattern`, since the path differs from machine to machine."""

    key: tuple[str, ...]
    pattern: str
    comments: Dialect = False

    def read(self, data: bytes | None) -> list[str]:
        items = get_at(open_document(data, self.comments), self.key, list)
        paths = [] if items is ABSENT else [item for item in items if isinstance(item, str)]
        return [canonical(path) for path in paths if re.fullmatch(self.pattern, path)]

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        return self._item(old or content).put(data, content, facts, old)

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        return self._item(content).remove(data, content, facts)

    def assumed_facts(self) -> Facts:
        return self._item(json.dumps("")).assumed_facts()

    def _item(self, content: str) -> JsonItem:
        return JsonItem(self.key, content, self.comments)
