"""What OpenCode reads. Of its config only `instructions` is copied, and no URL in it."""

import glob
import os
from itertools import islice
from pathlib import Path

from tokenmax.adapters.opencode.install import KEY, NO_CLAUDE_MD, has_guidance_elsewhere
from tokenmax.adapters.opencode.settings import SYSTEM_FOLDERS, Settings
from tokenmax.doctor.instructions import copy_instructions
from tokenmax.doctor.mirror import Mirror, parsing
from tokenmax.doctor.settings import names
from tokenmax.edits.json_entry import open_document
from tokenmax.headless.job import Job
from tokenmax.recipes.recipe import GUIDANCE
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.visibility import View
from tokenmax.system.environment import picked

POLICY_FILES = tuple(
    f"{folder.partition('/')[2]}/opencode.json*" for folder in SYSTEM_FOLDERS.values()
)
TRUST_STEP = ""
SWITCHES = (*NO_CLAUDE_MD, "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS", "OPENCODE_DISABLE_PROJECT_CONFIG")
FILES_PER_ENTRY = 100


def copy(mirror: Mirror, job: Job) -> Job:
    host = mirror.host
    root, projects = config_root("opencode", host), mirror.project_folders
    settings = Settings("opencode", View(host, "user"))
    for view in (View(host, "user"), *(View(host._replace(cwd=it), "project") for it in projects)):
        if view.read(path := view.part_path("opencode", view.scope, GUIDANCE)) is not None:
            copy_instructions(mirror, path, None if has_guidance_elsewhere(view) else view.scope)
    for path in (root / "AGENTS.md", host.home / ".claude/CLAUDE.md"):
        copy_instructions(mirror, path, depth=0)
    for path in (folder / name for folder in projects for name in ("AGENTS.md", "CLAUDE.md")):
        copy_instructions(mirror, path, depth=0)
    for folder in (root, *(it / ".opencode" for it in projects)):
        for name in ("command", "commands"):
            mirror.copy_commands(folder / name, "**/*.md")
        for name in ("skill", "skills"):
            mirror.copy_commands(folder / name, "*/SKILL.md")
    for folder in (it / name for it in (host.home, *projects) for name in (".claude", ".agents")):
        mirror.copy_commands(folder / "skills", "*/SKILL.md")
    for layer in settings.only(["user", "project", "environment"]).layers:
        _copy_list(mirror, layer.path)
    env = picked(host, SWITCHES)
    for name, value in picked(host, ["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"]).items():
        env[name] = str(mirror.place(host.cwd / value))
    return job._replace(env={**job.env, **env})


def _copy_list(mirror: Mirror, path: Path) -> None:
    if (content := mirror.read(path)) is None:
        return
    with parsing(path):
        document = open_document(content, "jsonc").value
    # `{file:...}` would read a real file into the config.
    entries = [it for it in names(document, KEY) if "://" not in it and "{file:" not in it]
    is_listed = isinstance(document, dict) and KEY in document
    mirror.write_json(path, {KEY: list(map(mirror.translate, entries))} if is_listed else {})
    for entry in entries:
        starts = [mirror.host.home] if entry.startswith("~/") else mirror.project_folders
        for start in starts:
            found = glob.iglob(entry.removeprefix("~/"), root_dir=start, recursive=True)
            for name in islice(found, FILES_PER_ENTRY):
                copy_instructions(mirror, Path(os.path.normpath(start / name)), depth=0)
