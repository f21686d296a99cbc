"""The committed settings that keep a lever of a project's config file from holding."""

from collections.abc import Iterator
from pathlib import Path

from tokenmax.config import PROJECT_FILE
from tokenmax.engine.check.drift import Drift
from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.plan.levers import SINGLE_VALUES
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.settings import IN_REPOSITORY, Layer, Settings, dig, settings_of
from tokenmax.recipes.visibility import View
from tokenmax.system import git
from tokenmax.system.host import Host


def undone(repair: Plan, host: Host) -> list[Drift]:
    """No repair would change these. They are the same in every clone, whoever asks."""
    if repair.scope != "project" or not repair.config:
        return []
    view, found = View(host, "project", repair.planned), []
    for agent, installation in repair.installed.items():
        asked = {name: it for name, it in installation.levers.items() if name in levers_of(agent)}
        for settings in _committed(agent, view) if asked else ():
            ours = settings.document(Layer("project", view.settings_path(agent, "project")))
            for name, value in asked.items():
                lever = levers_of(agent)[name]
                keys = (tuple(it.key) for it in lever.parts(value) if it.kind in SINGLE_VALUES)
                written = {key: content for key in keys if (content := dig(ours, *key)) is not None}
                if (other := settings.overruling(lever, value, written)) and other.path:
                    is_json = other.path.suffix == ".json"
                    reason = "json_fragment_changed" if is_json else "content_changed"
                    detail = f"{other.name} undoes {repair.config.name}'s {name}"
                    found.append(Drift(other.path, reason, agent, detail))
    return list(dict.fromkeys(found))


def _committed(agent: str, view: View) -> Iterator[Settings]:
    """For the project, and for each folder in it whose own settings lie over the project's."""
    root = Layer("project", view.settings_path(agent, "project"))
    for folder in (view.host.cwd, *_subfolders(agent, view.host)):
        settings = settings_of(agent, view._replace(host=view.host._replace(cwd=folder)))
        if root in settings.layers:
            personal = (it.path for it in settings.layers if it.scope == "local")
            is_shared = any(path.exists() and git.is_tracked(path) for path in personal)
            yield settings.only(IN_REPOSITORY if is_shared else ["project"])


def _subfolders(agent: str, host: Host) -> list[Path]:
    """One with a config file of its own answers to that."""
    name = recipe(agent).settings["project"]
    listed = git.run(host, host.cwd, "ls-files", "-z", f"*/{name}", timeout=git.QUESTION_SECONDS)
    folders = (host.cwd / path.removesuffix(name) for path in (listed or "").split("\0") if path)
    return [folder for folder in folders if not (folder / PROJECT_FILE).exists()]
