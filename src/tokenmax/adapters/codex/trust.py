"""Which projects and hooks Codex trusts. We read trust and never write it."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tokenmax.adapters.codex.hook_files import Handler, handlers
from tokenmax.recipes.notes import Background
from tokenmax.recipes.recipe import CAP, Part, recipe
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.settings import settings_of
from tokenmax.recipes.visibility import View, pending_hooks
from tokenmax.system import git


def trust_level(view: View) -> str | None:
    """What the user's config.toml says of this project."""
    folders, projects = folders_from_root(view), set(view.names(user_config(view), "projects"))
    for folder in (folders[-1], folders[0], git.main_checkout(folders[0])) if projects else ():
        for key in (str(folder), *sorted(projects)):
            if key in projects and _spelling(key, view) == _spelling(str(folder), view):
                level = view.setting(user_config(view), "projects", key, "trust_level")
                return level if isinstance(level, str) else None
    return None


def user_config(view: View) -> Path:
    return config_root("codex", view.host) / "config.toml"


def folders_from_root(view: View) -> list[Path]:
    """From the project's root down to the current folder. For Codex even an empty .git is one."""
    upwards = [view.host.cwd, *view.host.cwd.parents]
    depth = next((i for i, folder in enumerate(upwards) if os.path.exists(folder / ".git")), 0)
    return upwards[depth::-1]


def pending_steps(part_ids: Collection[str], view: View) -> dict[str, str]:
    steps = {}
    if CAP in part_ids and _untrusted_project(view):
        steps[CAP] = (
            "Codex's output cap is pending until you trust this project. "
            "Start `codex` here and trust the folder."
        )
    parts = recipe("codex").parts(view.scope)
    hooks = [part for part in parts.values() if part.id in part_ids and part.kind == "hook"]
    waiting = {part.id: step for part in hooks if (step := _hook_step(part, view))}
    if CAP in steps and any("trust the folder" in step for step in waiting.values()):
        steps[CAP] = Background(steps[CAP])  # one step settles both
    if CAP in part_ids and CAP not in steps and any("rescue" in name for name in waiting):
        loss = "Until then, nothing points it to a failure that its output cap cuts."
        waiting = {name: f"{step} {loss}" for name, step in waiting.items()}
    return steps | pending_hooks("Codex", waiting)


def side_effects(now: View, then: View) -> list[str]:
    """Codex files trust under a hook's position, so taking ours out unseats those below it."""

    def trusted(view: View) -> Counter[tuple[Path, str, str, str]]:
        theirs = (handler for handler in handlers(view) if not handler.is_ours)
        records = ((it, _record(it, view).get("trusted_hash")) for it in theirs)
        return Counter(
            (it.path, it.event, it.command, str(digest)) for it, digest in records if digest
        )

    return [
        f"Your own {event} hook in {path} moves when ours goes, and Codex skips a hook that has "
        "moved. Start `codex` and trust it again, when asked or in /hooks."
        for path, event, _, _ in trusted(now) - trusted(then)
    ]


def _spelling(path: str, view: View) -> bytes:
    """On Windows Codex lower-cases the ASCII letters, and no others."""
    data = path.encode(errors="replace")
    return data.lower() if view.host.is_windows else data


def _untrusted_project(view: View) -> bool:
    return view.scope == "project" and trust_level(view) != "trusted"


def _hook_step(part: Part, view: View) -> str | None:
    if off := settings_of("codex", view).hooks_off():
        return f"{off[0].path} switches hooks off. Set {off[0].name} to true."
    if _untrusted_project(view):
        return "start `codex` here, trust the folder, then give your trust in /hooks."
    root = folders_from_root(view)[0]
    if view.scope == "project" and (main := git.main_checkout(root)) != root:
        there = main / view.host.cwd.relative_to(root)
        view = view._replace(host=view.host._replace(cwd=there))
        if not any(handler.does_job_of(part) for handler in handlers(view)):
            return f"in a git worktree Codex runs the hooks of {there}. Install there too."
    step = "Codex skips a hook until you trust it. Start `codex` and trust it"
    for handler in (it for it in handlers(view) if it.does_job_of(part)):
        record = _record(handler, view)
        if record.get("enabled") is False:
            return "switched off. Start `codex` and switch it on in /hooks."
        if record.get("trusted_hash") == _digest(handler):
            return None
        if "trusted_hash" in record:
            step = "Codex skips a hook whose text has changed. Start `codex` and trust it again"
    return f"{step}, when asked or in /hooks."


def _record(handler: Handler, view: View) -> dict[str, Any]:
    """What Codex has filed under this hook's position."""
    for name in (handler.path, os.path.realpath(handler.path)):
        key = f"{name}:{_event_name(handler)}:{handler.place}"
        if isinstance(record := view.setting(user_config(view), "hooks", "state", key), dict):
            return record
    return {}


def _digest(handler: Handler) -> str:
    with_defaults = {"timeout": 600, "async": False, **handler.group["hooks"][0]}
    identity = {**handler.group, "event_name": _event_name(handler), "hooks": [with_defaults]}
    text = json.dumps(
        identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str
    )
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _event_name(handler: Handler) -> str:
    return re.sub(r"\B(?=[A-Z])", "_", handler.event).lower()
