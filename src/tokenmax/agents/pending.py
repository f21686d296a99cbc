"""Steps that only the user may take, such as trusting a hook. We read trust and never write it."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from tokenmax.agents.codex import trust_level
from tokenmax.agents.recipes import CAP, recipe
from tokenmax.agents.roots import config_root
from tokenmax.agents.visibility import View

HOOK = "rtk hook"


def pending_steps(agent: str, part_ids: Collection[str], view: View) -> dict[str, str]:
    """For each installed part that is not in force yet, the step that is missing."""
    steps = {}
    if agent == "codex":
        if CAP in part_ids and _untrusted_project(view):
            steps[CAP] = (
                "Codex's output cap is pending until you trust this project. "
                "Start `codex` here and trust the folder."
            )
        if HOOK in part_ids and (step := _codex_hook_step(view)):
            steps[HOOK] = f"Codex's rtk hook is pending: {step}"
    elif agent == "gemini" and HOOK in part_ids and (step := _gemini_hook_step(view)):
        steps[HOOK] = f"Gemini CLI's rtk hook is pending: {step}"
    return steps


def _untrusted_project(view: View) -> bool:
    return view.scope == "project" and trust_level(view) != "trusted"


def _codex_hook_step(view: View) -> str | None:
    config = config_root("codex", view.host) / "config.toml"
    if view.toml(config, "features", "hooks") is False:
        return f"{config} switches hooks off. Set features.hooks to true."
    if _untrusted_project(view):
        return "start `codex` here, trust the folder, then trust the hook in /hooks."
    for key, digest in _codex_trust_records(view.part_path("codex", view.scope, HOOK), view):
        if view.toml(config, "hooks", "state", key, "enabled") is False:
            return "it is switched off. Start `codex` and switch it on in /hooks."
        if view.toml(config, "hooks", "state", key, "trusted_hash") == digest:
            return None
    return "Codex skips it until you trust it. Start `codex` and trust it when asked, or in /hooks."


def _codex_trust_records(path: Path, view: View) -> Iterator[tuple[str, str]]:
    """The key and the hash under which Codex would record its trust in our hook."""
    pattern = recipe("codex").parts(view.scope)[HOOK].pattern
    for group_index, group in _objects(view.json(path, "hooks", "PreToolUse")):
        for index, handler in _objects(group.get("hooks")):
            if re.search(pattern, str(handler.get("command"))):
                with_defaults = {"timeout": 600, "async": False, **handler}
                identity = {**group, "event_name": "pre_tool_use", "hooks": [with_defaults]}
                text = json.dumps(
                    identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False
                )
                digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
                for name in (path, os.path.realpath(path)):
                    yield f"{name}:pre_tool_use:{group_index}:{index}", f"sha256:{digest}"


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    numbered = enumerate(items if isinstance(items, list) else [])
    return [(index, item) for index, item in numbered if isinstance(item, dict)]


def _gemini_hook_step(view: View) -> str | None:
    name = recipe("gemini").parts(view.scope)[HOOK].value["hooks"][0]["name"]
    for scope in (view.scope, "user"):
        path = view.part_path("gemini", scope, HOOK)
        disabled = view.json(path, "hooksConfig", "disabled")
        if view.json(path, "hooksConfig", "enabled") is False:
            return f"{path} switches hooks off. Set hooksConfig.enabled to true."
        if isinstance(disabled, list) and name in disabled:
            return f"it is switched off. Start `gemini` and run `/hooks enable {name}`."
    return None
