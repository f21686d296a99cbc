"""What Gemini CLI reads."""

from pathlib import Path

from tokenmax.adapters.gemini.headless import parse_settings
from tokenmax.adapters.gemini.rules import RULE
from tokenmax.adapters.gemini.trust import trust
from tokenmax.doctor import hooks
from tokenmax.doctor.instructions import copy_instructions
from tokenmax.doctor.mirror import Mirror, parsing
from tokenmax.doctor.settings import lookup, names, picked
from tokenmax.errors import UserError
from tokenmax.headless.job import Job
from tokenmax.headless.script import Json
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.rules import rtk_obstacle
from tokenmax.recipes.visibility import View

POLICY_FILES = tuple(
    f"{folder}/*.json"
    for folder in (
        "etc/gemini-cli",
        "Library/Application Support/GeminiCli",
        "ProgramData/gemini-cli",
    )
)
TRUST_STEP = "Start `gemini` here and trust the folder."
SETTINGS = (
    "context.fileName",
    "context.importFormat",
    "hooksConfig.enabled",
    "hooksConfig.disabled",
    "tools.truncateToolOutputThreshold",
)


def copy(mirror: Mirror, job: Job) -> Job:
    host = mirror.host
    root = config_root("gemini", host)
    user_settings = _copy_config_folder(mirror, root, from_project=False)
    if not rtk_obstacle("gemini", View(host, "user")):
        mirror.write(root / "policies/rtk.toml", RULE.encode())
    file_names = names(user_settings, "context.fileName")
    if host.cwd / ".gemini" != root:
        settings = _copy_config_folder(mirror, host.cwd / ".gemini", from_project=True)
        file_names += names(settings, "context.fileName")
    for folder in (root, *mirror.project_folders):
        copy_instructions(mirror, folder / "GEMINI.md", "user" if folder == root else "project")
        for name in file_names:
            copy_instructions(mirror, folder / name)
    # Its search for a .env file stops here, short of the real folders above the mirror.
    (mirror.root / ".env").write_bytes(b"")

    trusted = trust(View(host, "project"))
    if trusted is False:
        raise UserError(
            f"{host.cwd} is marked as untrusted, and Gemini CLI does not start headless there."
        )
    if trusted:
        return job._replace(trust_project=True)
    if any(block.scope == "project" for block in mirror.guidance):
        mirror.notes.append("The project's guidance loads only once you trust this folder.")
    # It would not start otherwise. With this flag the project's settings still wait for trust.
    return job._replace(args=["--skip-trust"])


def _copy_config_folder(mirror: Mirror, folder: Path, *, from_project: bool) -> Json:
    mirror.copy_commands(folder / "commands", "**/*.toml")
    mirror.copy_commands(folder / "skills", "*/SKILL.md")
    path = folder / "settings.json"
    content = mirror.read(path)
    if content is None:
        return {}
    with parsing(path):
        settings = parse_settings(content)
    kept = picked(settings, SETTINGS)
    kept["hooks"] = hooks.screened(mirror, path, settings.get("hooks"), from_project=from_project)
    if lookup(settings, "hooksConfig.enabled") is False or names(settings, "hooksConfig.disabled"):
        mirror.hook_obstacles.append(f"hooksConfig in {path} switches hooks off.")
    mirror.write_json(path, kept)
    return settings
