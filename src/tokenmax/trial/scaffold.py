"""`trial init`: the files of a new trial, from templates/trials/."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

import tomlkit

from tokenmax.engine.plan.levers import in_force
from tokenmax.errors import UserError
from tokenmax.headless.launch import launcher
from tokenmax.recipes import AGENTS
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.recipe import recipe
from tokenmax.resources import resource
from tokenmax.system.host import Host
from tokenmax.trial.quirks import quirks
from tokenmax.trial.sources import git
from tokenmax.trial.spec import FILE_NAME

TEMPLATES = resource("templates/trials")


def agents_for(example: str | None) -> list[str]:
    return [agent for agent in AGENTS if example in quirks(agent).examples] or list(AGENTS)


def write_example(host: Host, folder: Path, example: str, agent: str, model: str | None) -> None:
    if agent not in (able := agents_for(example)):
        raise UserError(
            f"The example `{example}` compares settings of {recipe(able[0]).title}.",
            "Leave out --agent.",
        )
    top = TEMPLATES / example
    parts = [_head(agent, model), _arms(agent, host) if example == "default" else ""]
    text = "\n".join(filter(None, [*parts, _template(f"{example}/{FILE_NAME}")]))
    files = {
        path.relative_to(top): path
        for path in top.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    _write(folder, text, files)


def write_own_task(
    host: Host, folder: Path, prompt: str, check: str, agent: str, model: str | None
) -> list[str]:
    """A trial of one task, on the commit that is checked out here. Returns warnings."""
    commit = git(host, host.cwd, "rev-parse", "--verify", "HEAD")
    if not commit:
        raise UserError(
            f"{host.cwd} is not in a git repository with a commit.",
            "Run this in your project, after `git init` and a first commit.",
        )
    try:
        repo = os.path.relpath(host.cwd, folder.resolve())
    except ValueError:  # another drive
        repo = str(host.cwd)
    document = tomlkit.parse(_template("own-task.toml"))
    for key, value in (("repo", repo), ("commit", commit), ("prompt", prompt), ("check", check)):
        document["task"][0][key] = value
    is_dirty = git(host, host.cwd, "status", "--porcelain")
    _write(folder, "\n".join([_head(agent, model), _arms(agent, host), document.as_string()]))
    warning = f"Runs start from commit {commit[:10]}, without your uncommitted files and changes."
    return [warning] if is_dirty else []


def _template(name: str) -> str:
    return (TEMPLATES / name).read_text("utf-8")


def _arms(agent: str, host: Host) -> str:
    """The tuned arm has the user's levers, else those that `tune` proposes with no history."""
    known = levers_of(agent)
    held = (it for it in in_force(host, agent) if known[it.name].shown_by != "mod")
    values = {it.name: it.value for it in held if it.project is None}
    general = (it for it in known.values() if it.features or it.is_compaction_point)
    values = values or {lever.name: lever.default for lever in general}
    table = tomlkit.inline_table()
    table.update(values)
    return _template("modes.toml").replace("<%levers%>", table.as_string())


def _head(agent: str, model: str | None) -> str:
    document = tomlkit.parse(_template("head.toml"))
    document["agent"] = agent
    default = launcher(agent).DEFAULT_MODEL
    document["model"] = model or default
    return document.as_string()


def _write(folder: Path, text: str, files: Mapping[Path, Path] = {}) -> None:
    """`files` goes from a name in the folder to its source. Nothing is ever overwritten."""
    try:
        content = text.encode()
    except UnicodeEncodeError:
        raise UserError("An argument is not valid Unicode.", "Type it again as UTF-8.") from None
    for name in (Path(FILE_NAME), *files):
        if os.path.lexists(folder / name):
            raise UserError(f"{folder / name} exists already.", "Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    (folder / FILE_NAME).write_bytes(content)
