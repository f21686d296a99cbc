"""Will the agent see what we write? Each adapter's install.py answers for that agent."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax import registry
from tokenmax.edits import json_text, toml_key
from tokenmax.edits.base import MAX_BYTES, Unsafe, decode
from tokenmax.recipes.recipe import Part, recipe
from tokenmax.recipes.roots import below, real, scope_root
from tokenmax.system.host import Host


class View(NamedTuple):
    """The files as they will be once `planned`, keyed by real path, is written."""

    host: Host
    scope: str
    planned: Mapping[Path, bytes | None] = {}
    is_impersonal: bool = False  # a team's check, which must not rest on what one person has used

    def read(self, path: Path) -> bytes | None:
        """None also for a file that cannot be read: these checks only advise."""
        if self.planned and (target := real(path)) in self.planned:
            return self.planned[target]
        try:
            if not path.is_file() or (size := path.stat().st_size) > MAX_BYTES:
                return None
            with path.open("rb") as file:
                return file.read(size)  # a link into /proc has no size, and may have no end
        except OSError:
            return None

    def setting(self, path: Path, *keys: str, dialect: json_text.Dialect = True) -> Any:
        """From a JSON or TOML file. None if the file is not valid."""
        if not (data := self.read(path)):
            return None
        try:
            text, is_toml = decode(data), path.suffix == ".toml"
            value = toml_key.parse(text) if is_toml else json_text.parse(text, dialect).value
        except Unsafe:
            return None
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def document(self, agent: str, path: Path) -> Any:
        """A whole settings file, with the trailing commas that this agent may allow."""
        return self.setting(path, dialect=recipe(agent).settings.get("comments") or True)

    def names(self, path: Path, *keys: str) -> list[str]:
        """The keys of the table there."""
        return list(found) if isinstance(found := self.setting(path, *keys), dict) else []

    def settings_path(self, agent: str, scope: str) -> Path:
        """The file that levers go into."""
        return below(scope_root(agent, scope, self.host), recipe(agent).settings[scope])

    def part_path(self, agent: str, scope: str, part_id: str) -> Path:
        part = recipe(agent).parts(scope)[part_id]
        return below(scope_root(agent, scope, self.host), part.path(scope))

    def distinct_files(self, *paths: Path) -> list[Path]:
        """Those that exist, once for each real file."""
        found = {real(path): path for path in paths if self.read(path) is not None}
        return list(found.values())


def hidden_reasons(agent: str, view: View) -> list[str]:
    """Why the agent will not load something that we wrote, each with the way out."""
    return _ask(agent, "hidden_reasons", view) or []


def objection(agent: str, part_id: str, view: View) -> str | None:
    """Why this part, which is not there yet, must not be added."""
    return _ask(agent, "objection", part_id, view) or None


def pending_steps(agent: str, part_ids: Collection[str], view: View) -> dict[str, str]:
    """For each installed part that is not in force yet, the step that only the user may take."""
    return _ask(agent, "pending_steps", part_ids, view) or {}


def pending_hooks(title: str, steps: Mapping[str, str]) -> dict[str, str]:
    """Words the step that each hook waits for. Hooks that wait for the same share a sentence."""

    def sentence(step: str) -> str:
        names = [part_id for part_id in steps if steps[part_id] == step]
        subject = f"{title}'s {' and '.join(names)} {'are' if names[1:] else 'is'}"
        return type(step)(f"{subject} pending: {step}")  # a note stays a note

    return {part_id: sentence(step) for part_id, step in steps.items()}


def belongs_elsewhere(agent: str, part_id: str, view: View) -> bool:
    """Whether this hook's job is done, or is to be done, in another of the agent's files."""
    return bool(_ask(agent, "belongs_elsewhere", part_id, view))


def is_needed(agent: str, question: str, view: View) -> bool:
    """The adapter's answer to a part's `when`."""
    return bool(_ask(agent, question, view))


def side_effects(agent: str, now: View, then: View) -> list[str]:
    """What a change to our hooks does to the user's own, each with the way out."""
    return _ask(agent, "side_effects", now, then) or []


def lever_obstacles(agent: str, view: View) -> list[str]:
    """Why the agent will not read this scope's settings, each with the way out."""
    return _ask(agent, "obstacles", view, part="levers") or []


def unused_skills(agent: str, view: View) -> list[str]:
    """The user's own skills at this scope that the agent has never counted a use of."""
    return _ask(agent, "unused_skills", view, part="levers") or []


def used_skills(agent: str, view: View) -> list[str]:
    """Those of which the agent has counted a use."""
    return _ask(agent, "used_skills", view, part="levers") or []


def known_projects(agent: str, view: View, *, with_history: bool) -> list[str]:
    """The folders that the agent's own records name, and if asked, its transcripts."""
    return _ask(agent, "known_projects", view, with_history, part="levers") or []


def recorded_release(agent: str, view: View) -> str | None:
    """Of the newest transcript, which an editor's own copy of the agent may have written."""
    return _ask(agent, "recorded_release", view, part="levers") or None


def other_releases(agent: str, view: View) -> dict[str, str]:
    """By name, the release of each program that reads the same settings, such as an editor's."""
    return _ask(agent, "other_releases", view, part="levers") or {}


def computed(agent: str, part: Part, view: View, value: Any) -> Any:
    """What a part gets in place of the recipe's `value`; None for nothing.

    For a key with places for names, it is a mapping from a tuple of names to the value there.
    """
    return _ask(agent, part.computed, view, value, part="levers" if part.levers else "install")


def _ask(agent: str, question: str, *arguments: object, part: str = "install") -> Any:
    """An adapter answers only the questions that apply to its agent."""
    answer = getattr(registry.find(agent, part), question, None)
    return answer and answer(*arguments)
