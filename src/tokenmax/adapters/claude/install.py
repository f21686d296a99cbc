"""What Claude Code's recipe cannot say: the settings that hide instructions or stop hooks."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from tokenmax.adapters.claude.line import place
from tokenmax.adapters.claude.settings import NO_INSTRUCTIONS_OR_HOOKS, Settings, own_state
from tokenmax.edits.base import readable
from tokenmax.edits.block import Block
from tokenmax.recipes.recipe import GUIDANCE, RTK_HOOK
from tokenmax.recipes.settings import Found
from tokenmax.recipes.visibility import View
from tokenmax.system import git

NO_INSTRUCTIONS = "CLAUDE_CODE_DISABLE_CLAUDE_MDS"
MAX_INSTRUCTION_BYTES = 4 * 1024 * 1024
# Any of these makes Claude Code pass over the project's AGENTS.md.
PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
IMPORT = re.compile(rb"(?m)^@(?:\.\.?/)?AGENTS\.md\s*$")


def hidden_reasons(view: View) -> list[str]:
    guidance = view.part_path("claude", view.scope, GUIDANCE)
    causes = _causes(guidance, view)
    if view.scope == "project" and has_guidance_elsewhere(view):
        causes = [cause for cause in causes if not cause.startswith("claudeMdExcludes")]
    reasons = [f"Claude Code does not load {guidance}: {cause}." for cause in causes]
    if view.setting(view.part_path("claude", view.scope, RTK_HOOK), "hooks"):
        reasons += map(_no_hooks, Settings("claude", view).hooks_off())
    return reasons


def objection(part_id: str, view: View) -> str | None:
    return place.obstacle(view) if part_id == place.PART else None


def has_guidance_elsewhere(view: View) -> bool:
    """Whether the project's rule would only repeat what another file says."""
    users = view.part_path("claude", "user", GUIDANCE)
    has_own = _has_block(view.read(users)) and not _causes(users, view)
    return has_own or _reads_it_in_agents_md(view)


def awaits_trust(view: View) -> bool:
    """A project's mod loads only once the user has trusted its checkout."""
    folder = git.top(view.host.cwd) or view.host.cwd
    trust = ("projects", folder.as_posix(), "hasTrustDialogAccepted")
    return not view.setting(own_state(view.host), *trust)


def _no_hooks(switch: Found) -> str:
    if switch.scope == "managed":
        return (
            f"{_sets(switch)}, so Claude Code runs none of your hooks. Ask its administrator, or "
            "install with --no-hooks."
        )
    return f"{_sets(switch, 'The environment')}, so Claude Code runs no hook."


def _sets(found: Found, environment: str = "the environment") -> str:
    return f"{found.path or environment} sets {found.name.removeprefix('env.')}"


def _causes(guidance: Path, view: View) -> list[str]:
    settings = Settings("claude", view)
    causes = [
        f"{found.source} matches it"
        for found in settings.values("claudeMdExcludes")
        if isinstance(found.value, list)
        and any(fnmatchcase(guidance.as_posix(), str(pattern)) for pattern in found.value)
    ]
    switches = map(settings.switch, (NO_INSTRUCTIONS, *NO_INSTRUCTIONS_OR_HOOKS))
    causes += map(_sets, filter(None, switches))
    found = settings.value("pluginConfigs", "agents-md@builtin", "options", "instructionFiles")
    if found and found.value == "managed-only":
        causes.append(f"{found.path} sets instructionFiles to managed-only")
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
    return bool(readable(Block(), data))
