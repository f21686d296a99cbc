"""Which files OpenCode loads, and so what its `instructions` must list."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath

from tokenmax.adapters.opencode.settings import Settings, model_key
from tokenmax.config import PROJECT_FILE
from tokenmax.edits.base import Unsafe, readable
from tokenmax.edits.block import Block
from tokenmax.recipes import AGENTS
from tokenmax.recipes.recipe import GUIDANCE, recipe
from tokenmax.recipes.roots import config_root, is_present
from tokenmax.recipes.settings import dig, items_of
from tokenmax.recipes.visibility import View
from tokenmax.system import git

KEY = "instructions"
NO_CLAUDE_MD = ("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT")


def hidden_reasons(view: View) -> list[str]:
    settings = Settings("opencode", view)
    if view.scope == "project" and (off := settings.switch("OPENCODE_DISABLE_PROJECT_CONFIG")):
        return [f"OpenCode loads nothing from a project while {off.name} is set. Unset it."]
    if view.scope == "user" and settings.moved_folder() and settings.major == 2:
        root = config_root("opencode", view.host)
        return [f"OpenCode 2 does not read {root} while OPENCODE_CONFIG_DIR is set. Unset it."]
    models = settings.configured_models()
    keys = (settings.value(*model_key(model, "options", "cacheControl")) for model in models)
    return [
        f"With {found.source}, OpenCode 2 sends more cache markers than the API allows. "
        "`tokenmax repair opencode` replaces it if tokenmax wrote it here; otherwise delete it."
        for found in keys
        if found and settings.major == 2
    ][:1]


def has_guidance_elsewhere(view: View) -> bool:
    """Whether it loads a block that was written for another agent, or for the user."""
    loaded = _users_file(view) if view.scope == "user" else _projects_files(view)
    return any(_has_block(view, path) for path in (*loaded, *_listed_guidance(view))) or (
        view.scope == "project" and _has_users_guidance(view) and is_private(view)
    )


def is_private(view: View) -> bool:
    """No personal file can take an entry out of the list, and a team's must stay for the others."""
    guidance = view.part_path("opencode", "project", GUIDANCE)
    return (
        view.read(guidance) is not None
        and view.read(view.host.cwd / PROJECT_FILE) is None
        and git.is_tracked(guidance) is False
    )


def lacks_guidance(view: View) -> bool:
    return not has_guidance_elsewhere(view)


def belongs_elsewhere(part_id: str, view: View) -> bool:
    path = view.part_path("opencode", view.scope, part_id)
    return view.scope == "user" and path != _file_for_the_list(view)


def guidance_path(view: View, value: str) -> str:
    """From the home where it can be, so that the file suits the user's other machines too."""
    path, home = view.part_path("opencode", "user", GUIDANCE), view.host.home
    return (
        f"~/{path.relative_to(home).as_posix()}" if path.is_relative_to(home) else path.as_posix()
    )


def needs_claude_md(view: View) -> bool:
    """Release 1 falls back on CLAUDE.md only while there is no AGENTS.md."""
    part = recipe("opencode").parts("project")["CLAUDE.md entry"]
    here, path = view.host.cwd, view.part_path("opencode", "project", part.id)
    ours, shared = _found(view, "AGENTS.md"), _found(view, "CLAUDE.md")
    if any(it != path and PurePath(entry) == PurePath(part.value) for it, entry in _entries(view)):
        return False
    if not ours:  # it stands in for our guidance, which release 2 would not get otherwise
        is_installed = view.read(view.part_path("opencode", "project", GUIDANCE)) is not None
        return is_installed and any(_has_block(view, it) for it in shared)
    if ours != [here / "AGENTS.md"] or not view.distinct_files(*shared, *ours)[1:]:
        return False
    # Text that the user adds to that file later does not take the entry away.
    if (path, part.value) in _entries(view):
        return _has_block(view, ours[0])
    is_used = is_present("opencode", view.host) or any(here.glob("opencode.json*"))
    return (is_used or view.read(path) is not None) and _is_block_alone(view, ours[0])


def _users_file(view: View) -> list[Path]:
    own, claudes = config_root("opencode", view.host), view.host.home / ".claude/CLAUDE.md"
    if view.read(own / "AGENTS.md") is not None:
        return [own / "AGENTS.md"]
    settings = Settings("opencode", view)
    is_read = _has_block(view, claudes) and not any(map(settings.switch, NO_CLAUDE_MD))
    return [claudes] if is_read and settings.major == 1 else []


def _has_users_guidance(view: View) -> bool:
    view = view._replace(scope="user")
    listed = items_of(str, Settings("opencode", view).only(["user"]).get(KEY))
    is_listed = guidance_path(view, "") in listed
    own = view.part_path("opencode", "user", GUIDANCE)
    return (is_listed and _has_block(view, own)) or has_guidance_elsewhere(view)


def _projects_files(view: View) -> list[Path]:
    return _found(view, "AGENTS.md") or _found(view, "CLAUDE.md")


def _found(view: View, name: str) -> list[Path]:
    paths = (folder / name for folder in git.project_folders(view.host.cwd))
    return [path for path in paths if view.read(path) is not None]


def _entries(view: View) -> Iterator[tuple[Path | None, str]]:
    """This scope's `instructions`, each with its file."""
    for found in Settings("opencode", view).only([view.scope]).values(KEY):
        yield from ((found.path, entry) for entry in items_of(str, found.value))


def _listed_guidance(view: View) -> Iterator[Path]:
    """The other agents' guidance files that the user has listed."""
    patterns = [
        view.host.home / entry[2:] if entry.startswith("~/") else view.host.cwd / entry
        for _, entry in _entries(view)
        if view.scope == "project" or entry.startswith("~/") or os.path.isabs(entry)
    ]
    for agent in AGENTS if patterns else ():
        path = view.part_path(agent, view.scope, GUIDANCE)
        if agent != "opencode" and any(path.match(str(pattern)) for pattern in patterns):
            yield path


def _file_for_the_list(view: View) -> Path:
    """In release 1 the list in a higher file of the user's replaces that in a lower one."""
    parts = [it for it in recipe("opencode").parts("user").values() if it.when]
    paths = [view.part_path("opencode", "user", part.id) for part in parts]
    read = {layer.path for layer in Settings("opencode", view).only(["user"]).files()}
    present, with_ours = [it for it in paths if it in read and view.read(it) is not None], []
    for path in present:
        try:
            ours = parts[0].edit.read(view.read(path))
        except Unsafe:
            return path  # the planner says what is wrong with it
        listed = dig(view.document("opencode", path), KEY)
        if listed is not None and (not ours or len(listed) > len(ours)):
            return path
        with_ours += [path] * bool(ours)
    # Else opencode.json, unless there is only a .jsonc: a list in the lower file hides nothing.
    return next(iter(with_ours or [it for it in paths[1::-1] if it in present]), paths[1])


def _has_block(view: View, path: Path) -> bool:
    return any(body.strip() for body in readable(Block(), view.read(path)))


def _is_block_alone(view: View, path: Path) -> bool:
    """As is a file that we made."""
    block, data = Block(), view.read(path) or b""
    return (
        _has_block(view, path)
        and not (block.remove(data, block.read(data)[0], {})[0] or b"").strip()
    )
