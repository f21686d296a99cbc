"""Tells our hooks and rtk's from the user's others, which must not run."""

import os
import re
import sys
from pathlib import Path

from tokenmax.doctor.mirror import FoundHook, Mirror
from tokenmax.edits import json_text
from tokenmax.edits.base import Unsafe, decode
from tokenmax.headless.script import Json
from tokenmax.hook import table
from tokenmax.recipes.hook_lines import SEARCH, USUAL_FOLDER
from tokenmax.recipes.settings import items_of

_PROGRAM = r"""\s*(?:(["'])(?P<quoted>(?:(?!\$\()[^"'`\n])+)\1|(?P<bare>[^\s"'`;&|<>()=]+))"""
# A whole command, so that nothing chained to one of ours gets to run.
_PLAIN_CALL = re.compile(
    _PROGRAM + r"(?P<words>(?: +[\w-]+)*)(?: 2>/dev/null)?(?: \|\| true|; exit 0)?\s*"
)
_HOME = re.compile(r"(?:~|\$HOME|\$\{HOME\})/")
_RTKS_OWN = re.compile(r"rtk hook( \w+)?|rtk-(rewrite|hook-\w+)\.sh")
_SAFE_KEYS = ("type", "command", "name", "timeout", "async", "statusMessage", "if")
# In the place of each other hook, because Codex files trust by position.
_PLACEHOLDER = {"type": "command", "command": "exit 0"}


def read_strict_json(mirror: Mirror, path: Path) -> Json | None:
    """Claude Code and Codex pass over a hooks file that is not plain JSON, without a word."""
    content = mirror.read(path)
    if not content or not content.strip():
        return None
    try:
        settings = json_text.parse(decode(content), False).value
    except Unsafe as error:
        holds_ours = re.search(rb"(rtk|tokenmax)\S* hook", content)
        findings = mirror.problems if holds_ours else mirror.notes
        findings.append(f"No hook in this file runs: {error.in_file(path)} {error.hint}")
        return None
    return settings if isinstance(settings, dict) else None


def screened(mirror: Mirror, path: Path, hooks: object, *, from_project: bool) -> Json:
    """The `hooks` table of the file at `path`, with only ours and rtk's left able to run."""

    def screen(event: str, handler: Json) -> Json:
        kind = _kind(mirror, handler, from_project)
        mirror.hooks.append(FoundHook(path, event, _program(mirror, handler), kind))
        return {key: handler[key] for key in _SAFE_KEYS if key in handler} if kind else _PLACEHOLDER

    return {
        event: [
            {key: group[key] for key in ("matcher", "sequential") if key in group}
            | {"hooks": [screen(event, handler) for handler in items_of(dict, group.get("hooks"))]}
            for group in items_of(dict, groups)
        ]
        for event, groups in (hooks.items() if isinstance(hooks, dict) else ())
        if items_of(dict, groups)
    }


def _kind(mirror: Mirror, handler: Json, from_project: bool) -> str | None:
    command = str(handler.get("command"))
    found = _PLAIN_CALL.fullmatch(command.removeprefix(SEARCH))
    if not found or handler.get("type") != "command" or "args" in handler:
        return None
    program = found["quoted"] or found["bare"]
    name = re.split(r"[/\\]", program)[-1]
    call = " ".join([name.removesuffix(".exe"), *found["words"].split()])
    call = re.sub(r"^python[\d.]* (-P )?-m ", "", call)
    words = call.split()[2:] if call.startswith("tokenmax hook ") else []
    ours = (hook.title for hook in table() if hook.sample and hook.arguments(words) is not None)
    kind = "rtk" if _RTKS_OWN.fullmatch(call) else next(ours, None)
    if kind and command.startswith(SEARCH):
        usual = (mirror.host.home / USUAL_FOLDER / name for name in ("tokenmax", "rtk"))
        for path in filter(Path.is_file, usual):
            mirror.link(path, path)
    if not kind or program == name:
        return kind
    path = Path(_program(mirror, handler))
    if not path.is_absolute() or (from_project and _is_the_projects_own(mirror, path)):
        return None
    if _HOME.match(program) and path.is_file():
        mirror.link(path, path)
    return kind


def _is_the_projects_own(mirror: Mirror, program: Path) -> bool:
    """A cloned project could give one of our names to any program that it holds."""
    in_use = (Path(sys.executable).parent / program.name, mirror.host.which(program.name))
    inside = Path(os.path.realpath(program)).is_relative_to(mirror.project_root)
    return inside and program not in in_use


def _program(mirror: Mirror, handler: Json) -> str:
    """Only the program: its arguments and variables could hold a secret."""
    command = str(handler.get("command", ""))
    usual = mirror.host.home / USUAL_FOLDER / "tokenmax"
    if command.startswith(f"{SEARCH}tokenmax ") and usual.is_file():
        return str(usual)
    found = re.match(_PROGRAM + r"(?:\s|$)", command.removeprefix(SEARCH))
    if not found:
        return str(handler.get("type", "hook"))
    program = found["quoted"] or found["bare"]
    return str(mirror.host.home / _HOME.sub("", program)) if _HOME.match(program) else program
