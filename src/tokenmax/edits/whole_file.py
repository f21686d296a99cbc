"""A file that is ours alone."""

from tokenmax.edits.base import BOM, Facts, as_text, encode, newline_of

REPLACED = "replaced"  # the user's own file, which --force wrote over


class WholeFile:
    def read(self, data: bytes | None) -> list[str]:
        return [] if data is None else [as_text(data).removeprefix(BOM).replace("\r\n", "\n")]

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        if data is not None and old is None:
            return encode(content), {REPLACED: as_text(data)}
        return encode(content.replace("\n", newline_of(as_text(data)))), facts

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        return (encode(str(facts[REPLACED])) if REPLACED in facts else None), {}

    def assumed_facts(self) -> Facts:
        return {}
