"""Reads installers/AGENT.toml: which parts an agent gets, and where."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import tomli

from tokenmax.edits.base import Edit
from tokenmax.edits.block import Block
from tokenmax.edits.json_command import JsonCommand
from tokenmax.edits.json_entry import JsonHook, JsonItem, JsonValue, canonical
from tokenmax.edits.json_path import JsonPath
from tokenmax.edits.json_schema import WithSchema
from tokenmax.edits.json_text import Dialect
from tokenmax.edits.line import Line
from tokenmax.edits.toml_hook import TomlHook
from tokenmax.edits.toml_key import TomlKey
from tokenmax.edits.whole_file import WholeFile
from tokenmax.recipes import recipe_text
from tokenmax.recipes.hook_lines import parse_line

GUIDANCE = "guidance"  # the id of the part that every request carries
CAP = "output cap"
RTK_HOOK = "rtk hook"
SETTINGS = ("json_value", "json_item", "toml_key")  # the kinds that are a value in the user's place


class Root(NamedTuple):
    default: str
    variable: str = ""
    below_variable: str = ""


class Part(NamedTuple):
    """One thing that we own. Manifests refer to it by `id`, so an id or path never changes."""

    id: str
    # Its format: block, file, line, hook or path (each in a list), command, or one of SETTINGS.
    kind: str
    user: str = ""  # its path below the agent's root; empty if it has none at that scope
    project: str = ""  # its path below the project
    modes: Sequence[str] = ("stable", "aggressive")  # none: a lever's; or retired, only removed
    template: str = ""  # the text of a block or file
    value: Any = None  # what the other kinds write at `key`
    runs: str = ""  # not for a recipe to give: the `tokenmax hook WORDS` that stands in `value`
    key: Sequence[str] = ()
    pattern: str = ""  # tells a hook that does this job by its command, ours or the user's
    comments: Dialect = False  # what the agent allows in this JSON file
    schema: str = ""  # the `$schema` that the agent would write into it
    needs: str = ""  # a tool that must answer as a hook
    outlasts_tool: bool = False  # in a project a team shares it, harmless where `needs` is gone
    posix_only: bool = False
    always_ours: bool = False  # nobody else writes this, so no record is needed to remove it
    notice: str = ""  # shown when the part is first written
    harm: str = ""  # shown while the part is in place
    levers: Sequence[str] = ()  # those that own it. It goes with the last of them
    since: str = ""  # a lever's part only: the agent's first release that takes it
    before: str = ""  # and the first that no longer does
    fatal: bool = False  # an earlier release does not ignore it, but refuses to start
    computed: str = ""  # the adapter's function that fits `value` to this machine
    identity: Sequence[str] = ()  # the members by which an item of a list is known
    personal: bool = False  # its file in a project is not committed, so it may name a path here
    keeps_counts: bool = False  # as each hook does, this file starts their daily keeping
    formerly: Mapping[str, Any] = {}  # what earlier releases had in `value` instead
    # These depend on what else is installed, at either scope; see engine/plan/scopes.py.
    instead_of: str = ""  # the part whose name would collide with the user's
    when: str = ""  # the adapter's function that says whether it is needed
    hidden_by: str = ""  # another agent's file. The install that writes it brings this part too
    ignores: str = ""  # the personal file that this line keeps out of git

    @property
    def edit(self) -> Edit:
        return WithSchema(self._edit, self.schema) if self.schema else self._edit

    @property
    def _edit(self) -> Edit:
        match self.kind:
            case "block":
                return Block()
            case "file":
                return WholeFile()
            case "line":
                return Line(self.value)
            case "hook" if self.user.endswith(".toml"):
                return TomlHook(tuple(self.key), self.pattern)
            case "hook":
                return JsonHook(tuple(self.key), self.pattern, self.comments)
            case "command":
                return JsonCommand(tuple(self.key), self.pattern, parse_line)
            case "path":
                return JsonPath(tuple(self.key), self.pattern, self.comments)
            case "json_value":
                return JsonValue(tuple(self.key), self.comments)
            case "json_item":
                item = canonical(self.value)
                return JsonItem(tuple(self.key), item, self.comments, tuple(self.identity))
        return TomlKey(tuple(self.key))

    @property
    def lever(self) -> str:
        """The one that messages name."""
        return self.levers[0] if self.levers else ""

    def path(self, scope: str) -> str:
        return self.user if scope == "user" else self.project


class Recipe(NamedTuple):
    name: str
    title: str
    root: Root
    all_parts: tuple[Part, ...]
    tested_version: str = ""
    get: str = ""
    probe_variables: Mapping[str, str] = {}  # that make its `--version` quicker
    settings: Mapping[str, Any] = {}  # where levers go: the fields of a Part that name the file
    optional: bool = False  # newer than config files that list no agents, so those don't demand it

    def parts(self, scope: str) -> dict[str, Part]:
        """Those that the recipe spells out as parts."""
        return {part.id: part for part in self.all_parts if part.path(scope)}


@cache
def recipe(agent: str) -> Recipe:
    data = tomli.loads(recipe_text(agent)[0])
    root, tables = Root(**data.pop("root")), data.pop("part")
    by_id = {table["id"]: table for table in tables}
    tables = [{"modes": ()} | table if "levers" in table else table for table in tables]
    # `like` names a part whose other fields this one shares.
    parts = tuple(part_of(by_id.get(table.pop("like", None), {}) | table) for table in tables)
    return Recipe(name=agent, root=root, all_parts=parts, **data)


def part_of(fields: Mapping[str, Any]) -> Part:
    found = re.search(r'"(tokenmax hook [\w -]+)"', json.dumps(fields.get("value")))
    return Part(**fields, runs=found[1] if found else "")
