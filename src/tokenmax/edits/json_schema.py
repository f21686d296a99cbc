"""For an agent that writes `$schema` into any JSON file of its own that lacks one."""

import json
from typing import NamedTuple, cast

from tokenmax.edits.base import CREATED_FILE, Edit, Facts, Setting, decode, encode


class WithSchema(NamedTuple):
    """A file that we make has that line from the start, and goes when only that is left."""

    edit: Edit
    schema: str

    def read(self, data: bytes | None) -> list[str]:
        return self.edit.read(data)

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        if data is None:
            data, facts = encode(self._empty), {CREATED_FILE: True}
        return self.edit.put(data, content, facts, old)

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        rest, facts = self.edit.remove(data, content, facts)
        is_empty = "".join(decode(rest).split()) == "".join(self._empty.split())
        return (None, {}) if is_empty and facts.get(CREATED_FILE) else (rest, facts)

    def forget(self, facts: Facts) -> Facts:
        return cast(Setting, self.edit).forget(facts)

    def assumed_facts(self) -> Facts:
        return self.edit.assumed_facts()

    @property
    def _empty(self) -> str:
        return json.dumps({"$schema": self.schema}, indent=2) + "\n"
