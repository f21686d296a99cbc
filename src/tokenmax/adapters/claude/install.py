"""What Claude Code's recipe cannot say: the settings that hide instructions or stop hooks."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from tokenmax.adapters.claude.levers import own_state, settings_above
from tokenmax.edits.base import Unsafe
from tokenmax.edits.block import Block
from tokenmax.recipes.recipe import GUIDANCE, RTK_HOOK
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.visibility import View

NO_INSTRUCTIONS = "CLAUDE_CODE_DISABLE_CLAUDE_MDS"
NO_INSTRUCTIONS_OR_HOOKS = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
MAX_INSTRUCTION_BYTES = 4 * 1024 * 1024
# The variables that defeat a lever, with what each amounts to.
SWITCHES = {
    "compact-at": {"DISABLE_COMPACT": "off", "DISABLE_AUTO_COMPACT": "off"},
    "cache-ttl": {"DISABLE_PROMPT_CACHING": "off", "FORCE_PROMPT_CACHING_5M": "5m"},
}
COMPACT_PERCENT = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"
# Any of these makes Claude Code pass over the project's AGENTS.md.
PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
IMPORT = re.compile(rb"(?m)^@(?:\.\.?/)?AGENTS\.md\s*$")


def hidden_reasons(view: View) -> list[str]:
    guidance = view.part_path("claude", view.scope, GUIDANCE)
    causes = _causes(guidance, view)
    if view.scope == "project" and has_guidance_elsewhere(view):
        causes = [cause for cause in causes if not cause.startswith("claudeMdExcludes")]
    reasons = [f"Claude Code does not load {guidance}: {cause}." for cause in causes]
    if view.json(view.part_path("claude", view.scope, RTK_HOOK), "hooks"):
        reasons += [f"{cause}, so Claude Code runs no hook." for cause in _hook_stoppers(view)]
        reasons += [
            f"{cause}, so Claude Code runs none of your hooks. Ask its administrator, or install "
            "with --no-hooks."
            for cause in _hook_policies(view)
        ]
    return reasons


def has_guidance_elsewhere(view: View) -> bool:
    """Whether the project's rule would only repeat what another file says."""
    users = view.part_path("claude", "user", GUIDANCE)
    has_own = _has_block(view.read(users)) and not _causes(users, view)
    return has_own or _reads_it_in_agents_md(view)


def switch_for(lever: str, view: View) -> tuple[str, str] | None:
    for name, value in SWITCHES.get(lever, {}).items():
        if _switched_on(view, name):
            return f"{name} in {_variable(view, name)[0]}", value
    if lever != "compact-at":
        return None
    if path := _compaction_off_in(view):
        return f"autoCompactEnabled in {path}", "off"
    place, percent = _variable(view, COMPACT_PERCENT)
    return (f"{COMPACT_PERCENT} in {place}", f"{percent}%") if percent else None


def _compaction_off_in(view: View) -> Path | None:
    for path, enabled in _settings(view, "autoCompactEnabled"):
        return path if enabled is False else None
    # This file can have megabytes, which `status` has no time to parse.
    text = view.read(path := own_state(view.host)) or b""
    return path if re.search(rb'"autoCompactEnabled"\s*:\s*false', text) else None


def _settings(view: View, *keys: str) -> list[tuple[Path, Any]]:
    """Each file that sets this, the deciding one first."""
    paths = (*settings_above(view), config_root("claude", view.host) / "settings.json")
    return [(path, value) for path in paths if (value := view.json(path, *keys)) is not None]


def _variable(view: View, name: str) -> tuple[Path | str, Any]:
    """Where it is set, and to what."""
    return next(iter(_settings(view, "env", name)), ("the environment", view.host.env.get(name)))


def _switched_on(view: View, *variables: str) -> list[str]:
    causes = []
    for name in variables:
        source, value = _variable(view, name)
        if str(value).strip().lower() in ("1", "true", "yes", "on"):
            causes.append(f"{source} sets {name}")
    return causes


def _hook_stoppers(view: View) -> list[str]:
    disabled = [path for path, value in _settings(view, "disableAllHooks")[:1] if value]
    return [f"{path} sets disableAllHooks" for path in disabled] + [
        cause.replace("the environment", "The environment", 1)
        for cause in _switched_on(view, *NO_INSTRUCTIONS_OR_HOOKS)
    ]


def _hook_policies(view: View) -> list[str]:
    """These count only in an administrator's files."""
    causes = []
    for key in ("allowManagedHooksOnly", "strictPluginOnlyCustomization"):
        found = [item for item in _settings(view, key) if "managed-settings" in str(item[0])]
        for path, value in found[:1]:
            if value is True or (isinstance(value, list) and "hooks" in value):
                causes.append(f"{path} sets {key}")
    return causes


def _causes(guidance: Path, view: View) -> list[str]:
    causes = [
        f"claudeMdExcludes in {path} matches it"
        for path, patterns in _settings(view, "claudeMdExcludes")
        if isinstance(patterns, list)
        and any(fnmatchcase(guidance.as_posix(), str(pattern)) for pattern in patterns)
    ]
    causes += _switched_on(view, NO_INSTRUCTIONS, *NO_INSTRUCTIONS_OR_HOOKS)
    option = ("pluginConfigs", "agents-md@builtin", "options", "instructionFiles")
    for path, value in _settings(view, *option)[:1]:
        if value == "managed-only":
            causes.append(f"{path} sets instructionFiles to managed-only")
    if len(view.read(guidance) or b"") > MAX_INSTRUCTION_BYTES:
        causes.append(f"it skips a file of over {MAX_INSTRUCTION_BYTES >> 20} MB")
    return causes


def _reads_it_in_agents_md(view: View) -> bool:
    project = view.host.cwd
    own = [view.read(project / name) for name in PROJECT_FILES]
    if any(map(_has_block, own)):  # a link to AGENTS.md
        return True
    shared = view.read(project / "AGENTS.md") or b""
    if any(text is not None for text in own):
        return _has_block(shared) and any(IMPORT.search(text or b"") for text in own)
    # A file with the very text of one that it has loaded is passed over.
    rule = view.read(view.part_path("claude", "project", GUIDANCE)) or b""
    return _has_block(shared) and shared.split() != rule.split()


def _has_block(data: bytes | None) -> bool:
    try:
        return bool(Block().read(data))
    except Unsafe:
        return False
