"""Codex reads hooks from hooks.json and from config.toml, and complains when both have some."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.edits import toml_key
from tokenmax.edits.base import Unsafe, decode
from tokenmax.recipes.hook_lines import plain_form
from tokenmax.recipes.recipe import CAP, RTK_HOOK, Part, recipe
from tokenmax.recipes.visibility import View


class Handler(NamedTuple):
    path: Path
    event: str
    place: str  # the number of its group, and its own in that
    group: dict[str, Any]  # without the other handlers

    @property
    def command(self) -> str:
        return str(self.group["hooks"][0].get("command"))

    @property
    def is_ours(self) -> bool:
        return plain_form(self.command) is not None

    def does_job_of(self, part: Part) -> bool:
        return self.event == part.key[-1] and bool(re.search(part.pattern, self.command))


def handlers(view: View) -> list[Handler]:
    """Those of both files at this scope."""
    files = (view.part_path("codex", view.scope, part) for part in (RTK_HOOK, CAP))
    return [handler for path in files for handler in _handlers_in(path, view)]


def belongs_elsewhere(part_id: str, view: View) -> bool:
    """Each hook has a part for either file. Ours join the user's, or stay where they are."""
    part, found = recipe("codex").parts(view.scope)[part_id], handlers(view)
    path = view.part_path("codex", view.scope, part_id)
    if any(it.does_job_of(part) and not it.is_ours and it.path != path for it in found):
        return True
    theirs, ours = ({it.path for it in found if it.is_ours == side} for side in (False, True))
    config = view.part_path("codex", view.scope, CAP)
    is_inline = (theirs if len(theirs) == 1 else ours) == {config} and _takes_tables(config, view)
    return is_inline != (path == config)


def _takes_tables(config: Path, view: View) -> bool:
    """Hooks that are written as inline tables allow no [[hooks.EVENT]] below them."""
    parts = recipe("codex").parts(view.scope).values()
    headers = {f"\n[[{'.'.join(part.key)}]]" for part in parts if part.kind == "hook"}
    try:
        return bool(toml_key.parse(decode(view.read(config)) + "".join(sorted(headers))))
    except Unsafe:
        return False


def _handlers_in(path: Path, view: View) -> Iterator[Handler]:
    events = view.setting(path, "hooks")
    for event, groups in events.items() if isinstance(events, dict) else ():
        for index, group in _objects(groups):
            for position, handler in _objects(group.get("hooks")):
                yield Handler(path, event, f"{index}:{position}", group | {"hooks": [handler]})


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    numbered = enumerate(items if isinstance(items, list) else [])
    return [(index, item) for index, item in numbered if isinstance(item, dict)]
