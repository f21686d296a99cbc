"""What Codex's recipe cannot say: which files hide others, and where it stops reading."""

import os
from pathlib import Path

from tokenmax.adapters.codex.hook_files import belongs_elsewhere as belongs_elsewhere
from tokenmax.adapters.codex.trust import folders_from_root, trust_level, user_config
from tokenmax.adapters.codex.trust import pending_steps as pending_steps
from tokenmax.adapters.codex.trust import side_effects as side_effects
from tokenmax.edits import block
from tokenmax.edits.base import Unsafe
from tokenmax.recipes.caps import cap_objection
from tokenmax.recipes.recipe import CAP, GUIDANCE
from tokenmax.recipes.settings import items_of, settings_of
from tokenmax.recipes.visibility import View

OVERRIDE = "AGENTS.override.md"
PROJECT_DOC_BYTES = 32 * 1024


def hidden_reasons(view: View) -> list[str]:
    guidance = view.part_path("codex", view.scope, GUIDANCE)
    override = guidance.with_name(OVERRIDE)
    reasons = []
    text = view.read(override)
    hides = text is not None and (view.scope == "project" or text.strip())
    if hides and block.START.encode() in (text or b""):
        guidance, hides = override, False  # pasted, or one file under two names
    if hides:
        reasons.append(
            f"{override} hides {guidance.name} from Codex, and the guidance with it. "
            "Merge it into that file, or paste the block into it."
        )
    elif view.scope == "project":
        reasons += _cut_off(guidance, view)
    if view.scope == "project" and trust_level(view) == "untrusted":
        reasons.append(
            f"Codex skips {guidance} because {user_config(view)} marks the project as untrusted."
        )
    has_own_name = view.read(view.part_path("codex", "project", "skill prefix")) is not None
    skills = view.distinct_files(
        view.part_path("codex", "user", "skill"),
        *(() if has_own_name else [view.part_path("codex", "project", "skill")]),
        *(base / ".agents/skills/tokenmax/SKILL.md" for base in (view.host.home, view.host.cwd)),
    )
    if len(skills) > 1:
        copies = [path for path in skills if ".agents" in path.parts]
        way = f"Delete {copies[0]}." if copies else "Run `tokenmax install codex --scope project`."
        reasons.append(
            f"The skill is in both {skills[0]} and {skills[1]}, so `$tokenmax` loads neither "
            f"in this project. {way}"
        )
    return reasons


def has_skill_twice(view: View) -> bool:
    paths = (view.part_path("codex", scope, "skill") for scope in ("user", "project"))
    return len(view.distinct_files(*paths)) > 1


def objection(part_id: str, view: View) -> str | None:
    if part_id == CAP:
        return cap_objection("codex", view)
    guidance = view.part_path("codex", view.scope, GUIDANCE)
    if part_id != GUIDANCE or view.scope != "project" or view.read(guidance) is not None:
        return None
    for name in _fallback_names(view):
        fallback = guidance.parent / name
        linked = os.path.realpath(guidance) == os.path.realpath(fallback)
        if view.read(fallback) is not None and not linked:
            return (
                f"Codex got no guidance: creating {guidance} would hide {fallback}. "
                f"Rename that file to {guidance.name}, or link the two, then install again."
            )
    return None


def _fallback_names(view: View) -> list[str]:
    # A project's own list counts once it is trusted, which may be tomorrow.
    return items_of(str, settings_of("codex", view).get("project_doc_fallback_filenames"))


def _cut_off(guidance: Path, view: View) -> list[str]:
    try:
        needed = block.end_offset(view.read(guidance) or b"")
    except Unsafe:
        needed = None
    if needed is None:
        return []
    names = (OVERRIDE, "AGENTS.md", *_fallback_names(view))
    for folder in folders_from_root(view)[:-1]:
        documents = (view.read(folder / name) for name in names)
        needed += len(next((text for text in documents if text is not None), b""))
    limit = settings_of("codex", view._replace(scope="user")).get("project_doc_max_bytes")
    limit = limit if isinstance(limit, int) else PROJECT_DOC_BYTES
    if needed <= limit:
        return []
    return [
        f"Codex reads only {limit:,} bytes ({limit / 1024:g} KiB) of project instructions, and the "
        f"block in {guidance} ends at byte {needed:,}. Move the block up, or raise "
        "project_doc_max_bytes."
    ]
