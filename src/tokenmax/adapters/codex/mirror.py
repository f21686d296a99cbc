"""What Codex reads."""

import os
from pathlib import Path

import tomlkit

from tokenmax.adapters.codex.rules import RULE
from tokenmax.doctor import hooks
from tokenmax.doctor.instructions import copy_instructions
from tokenmax.doctor.mirror import Mirror, parsing
from tokenmax.doctor.settings import lookup, names, picked, table
from tokenmax.edits import toml_key
from tokenmax.edits.base import decode
from tokenmax.headless.job import Job
from tokenmax.headless.script import Json
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.rules import rtk_obstacle
from tokenmax.recipes.visibility import View

POLICY_FILES: tuple[str, ...] = ("etc/codex/*.toml", "etc/codex/hooks.json")
TRUST_STEP = "Start `codex` here, trust the folder if it asks, and trust the hook under /hooks."
SETTINGS = (
    "project_doc_max_bytes",
    "project_doc_fallback_filenames",
    "project_root_markers",
    "tool_output_token_limit",
    "allow_login_shell",
    "features.hooks",
    "features.codex_hooks",
)
LOGIN_FILES = (".profile", ".bash_profile", ".bash_login", ".zprofile", ".zshenv", ".config/fish")
SKILL_FILES = ("*/SKILL.md", "*/agents/openai.yaml")


def copy(mirror: Mirror, job: Job) -> Job:
    host = mirror.host
    root = config_root("codex", host)
    user_config = _copy_config_folder(mirror, root, from_project=False)
    if not rtk_obstacle("codex", View(host, "user")):
        mirror.write(root / "rules/default.rules", RULE.encode())
    folders = mirror.project_folders
    if markers := names(user_config, "project_root_markers"):
        folders = _copy_root_marker(mirror, markers)
    fallbacks = names(user_config, "project_doc_fallback_filenames")
    for folder in folders:
        if folder / ".codex" != root:
            config = _copy_config_folder(mirror, folder / ".codex", from_project=True)
            fallbacks += names(config, "project_doc_fallback_filenames")
    for folder in (root, *folders):
        scope = "user" if folder == root else "project"
        copy_instructions(mirror, folder / "AGENTS.md", scope, depth=0)
        for name in ("AGENTS.override.md", *fallbacks):
            copy_instructions(mirror, folder / name, depth=0)
    for folder in dict.fromkeys((host.home, *folders)):
        mirror.copy_commands(folder / ".agents/skills", *SKILL_FILES)
    settings = picked(user_config, ["sandbox_mode"])
    if job.trust_project:
        # Trust in a subfolder alone would not load the hooks at the project's root.
        settings["projects"] = {str(mirror.place(up)): {"trust_level": "trusted"} for up in folders}
    # The user's start-up files are not run, so the PATH of their shell stands in for them.
    if any(os.path.exists(host.home / name) for name in LOGIN_FILES):
        settings["allow_login_shell"] = False
    return job._replace(settings=settings)


def _copy_root_marker(mirror: Mirror, markers: list[str]) -> list[Path]:
    """Returns the folders from here up to the root that the user's own markers give."""
    folders = [mirror.host.cwd, *mirror.host.cwd.parents]
    for count, folder in enumerate(folders, 1):
        if found := [name for name in markers if os.path.exists(folder / name)]:
            if found[0] != ".git":
                mirror.write(folder / found[0], b"")
            return folders[:count]
    return folders[:1]


def _copy_config_folder(mirror: Mirror, folder: Path, *, from_project: bool) -> Json:
    mirror.copy_commands(folder / "skills", *SKILL_FILES)
    _copy_hooks_file(mirror, folder / "hooks.json", from_project)
    path = folder / "config.toml"
    with parsing(path):
        config: Json = toml_key.parse(decode(mirror.read(path)))
    kept = picked(config, SETTINGS)
    if False in (lookup(config, "features.hooks"), lookup(config, "features.codex_hooks")):
        mirror.hook_obstacles.append(f"{path} switches hooks off.")
    kept["hooks"] = hooks.screened(mirror, path, config.get("hooks"), from_project=from_project)
    # Trust is copied as it stands: only its paths change.
    kept["hooks"]["state"] = {
        mirror.translate(key): picked(record, ("trusted_hash", "enabled"))
        for key, record in table(config, "hooks.state").items()
    }
    kept["projects"] = {
        mirror.translate(key): picked(record, ("trust_level",))
        for key, record in table(config, "projects").items()
    }
    if config:
        mirror.write(path, tomlkit.dumps(kept).encode())
    return config


def _copy_hooks_file(mirror: Mirror, path: Path, from_project: bool) -> None:
    if (settings := hooks.read_strict_json(mirror, path)) is not None:
        kept = hooks.screened(mirror, path, settings.get("hooks"), from_project=from_project)
        mirror.write_json(path, {"hooks": kept})
