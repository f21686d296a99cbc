"""What Claude Code reads."""

import json
import re
from pathlib import Path

from tokenmax.adapters.claude.rules import RULE
from tokenmax.adapters.claude.settings import own_state
from tokenmax.doctor import hooks
from tokenmax.doctor.instructions import copy_instructions
from tokenmax.doctor.mirror import Mirror
from tokenmax.doctor.settings import names, picked, table
from tokenmax.headless.job import Job, layered
from tokenmax.headless.script import Json
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.rules import rtk_obstacle
from tokenmax.recipes.visibility import View

POLICY_FILES: tuple[str, ...] = (
    "etc/claude-code/managed-*.json",
    "etc/claude-code/managed-settings.d/*.json",
    "Library/Application Support/ClaudeCode/managed-*.json",
    "Library/Application Support/ClaudeCode/managed-settings.d/*.json",
    "Library/Managed Preferences/**/com.anthropic.claudecode.plist",
    "Program Files/ClaudeCode/managed-*.json",
    "Program Files/ClaudeCode/managed-settings.d/*.json",
)
TRUST_STEP = ""
OTHER_INSTRUCTIONS = (".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/AGENTS.md")
SWITCHES = ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "CLAUDE_CODE_SIMPLE")
SETTINGS = (
    "disableAllHooks",
    "bashOutputMaxChars",
    "pluginConfigs.agents-md@builtin.options.instructionFiles",
    *(f"env.{name}" for name in SWITCHES),
)
APPROVALS = ("hasTrustDialogAccepted", "hasClaudeMdExternalIncludesApproved")


def copy(mirror: Mirror, job: Job) -> Job:
    host = mirror.host
    root = config_root("claude", host)
    copy_instructions(mirror, root / "CLAUDE.md", "user")
    _copy_config_folder(mirror, root, "user")
    in_project = mirror.project_folders
    for folder in (host.cwd, *host.cwd.parents):
        scope = "project" if folder in in_project else None
        copy_instructions(mirror, folder / "CLAUDE.md", scope)
        for name in OTHER_INSTRUCTIONS:
            copy_instructions(mirror, folder / name)
        if folder / ".claude" != root:
            _copy_config_folder(mirror, folder / ".claude", scope)
    files = [
        folder / f".claude/settings{end}.json" for folder in in_project for end in ("", ".local")
    ]
    for path in dict.fromkeys([root / "settings.json", *files]):
        _copy_settings(mirror, path, from_project=path.parent != root)
    if not rtk_obstacle("claude", View(host, "user")):
        own = mirror.place(root / "settings.json")
        copied = json.loads(own.read_bytes()) if own.exists() else {}
        mirror.write_json(
            root / "settings.json", layered({"permissions": {"allow": [RULE]}}, copied)
        )
    _copy_approvals(mirror, own_state(host))
    switches = {name: host.env[name] for name in SWITCHES if name in host.env}
    # The real folders above the mirror are not this project's parents. On Windows, one is the home.
    above = [
        (folder / name).as_posix()
        for folder in mirror.root.parents
        for name in ("CLAUDE.md", *OTHER_INSTRUCTIONS, ".claude/rules/**")
    ]
    return job._replace(env={**job.env, **switches}, settings={"claudeMdExcludes": above})


def _copy_config_folder(mirror: Mirror, folder: Path, scope: str | None) -> None:
    for path in sorted({*folder.glob("rules/**/*.md"), *folder.glob("rules/*/**/*.md")}):
        copy_instructions(mirror, path, scope if path.name == "tokenmax.md" else None)
    mirror.copy_commands(folder / "commands", "**/*.md")
    mirror.copy_commands(folder / "skills", "*/SKILL.md")


def _copy_settings(mirror: Mirror, path: Path, *, from_project: bool) -> None:
    settings = hooks.read_strict_json(mirror, path)
    if settings is None:
        return
    kept = picked(settings, SETTINGS)
    kept["hooks"] = hooks.screened(mirror, path, settings.get("hooks"), from_project=from_project)
    if excludes := names(settings, "claudeMdExcludes"):
        kept["claudeMdExcludes"] = [mirror.translate(pattern) for pattern in excludes]
    if settings.get("disableAllHooks"):
        mirror.hook_obstacles.append(f"{path} sets disableAllHooks.")
    for name, mistake in _type_mistakes(settings).items():
        kept = layered(kept, mistake)
        mirror.hook_obstacles.append(
            f"`{name}` in {path} has the wrong type, so Claude Code ignores the file's hooks."
        )
    mirror.write_json(path, kept)


def _type_mistakes(settings: Json) -> dict[str, Json]:
    """The usual slips, repeated in the copy without their content, for the agent to judge."""
    mistakes: dict[str, Json] = {
        name: {name: "0"}
        for name, value in settings.items()
        if isinstance(value, str) and re.fullmatch(r"true|false|\d+", value)
    }
    for name, rules in table(settings, "permissions").items():
        if name in ("allow", "ask", "deny") and not isinstance(rules, list):
            mistakes[f"permissions.{name}"] = {"permissions": {name: ""}}
    return mistakes


def _copy_approvals(mirror: Mirror, path: Path) -> None:
    """Two answers that the user gave for this project. The same file holds the account."""
    try:
        projects = table(json.loads(path.read_bytes()), "projects")
    except (OSError, ValueError):
        return
    approvals = {
        mirror.place(up).as_posix(): picked(projects[up.as_posix()], APPROVALS)
        for up in (mirror.host.cwd, *mirror.host.cwd.parents)
        if up.as_posix() in projects
    }
    mirror.write_json(path, {"projects": approvals})
