"""How our status line joins the user's, which may lie in another of Claude Code's files."""

import re
from typing import Any, cast

from tokenmax.edits.json_command import REFRESH, JsonCommand, Shared
from tokenmax.recipes.hook_lines import QUIET_IN_POWERSHELL, form_for
from tokenmax.recipes.recipe import Part, recipe
from tokenmax.recipes.settings import Found, settings_of
from tokenmax.recipes.visibility import View
from tokenmax.system import git

PART = "status line"


def content(view: View, ours: dict[str, Any]) -> dict[str, Any] | None:
    """A project's setting hides the user's, so ours there runs a copy of the one that it hides."""
    if obstacle(view):
        return None
    theirs = _theirs(view)
    if theirs and theirs.path != view.part_path("claude", view.scope, PART):
        ours = ours | {"copied": theirs.value}
    # The agent merges the members of every file's setting.
    if any(REFRESH in it.value and not _shared(it).added_refresh for it in _settings(view)):
        del ours[REFRESH]
    return ours


def obstacle(view: View) -> str | None:
    if not (theirs := _theirs(view)):
        return None
    path = view.part_path("claude", view.scope, PART)
    if form_for(view.host).end == QUIET_IN_POWERSHELL:
        return "status-line cannot join your own line in PowerShell. Install Git for Windows."
    is_copied_out = theirs.scope == "user" and view.scope == "project"
    if is_copied_out and any(git.is_tracked(it) is not False for it in {path, path.resolve()}):
        return (
            f"status-line was not set: {path} is committed, and would get a copy of your own "
            "command. Set it at user scope."
        )
    return None


def _theirs(view: View) -> Found | None:
    """The command that would run without ours."""
    commands = (it._replace(value=_shared(it).theirs) for it in _settings(view))
    others = (it for it in commands if it.value is not None)
    return next((it for it in others if not re.search(_part().pattern, it.value)), None)


def _settings(view: View) -> list[Found]:
    """Of this scope's file and of those that it outranks."""
    scopes = ("user",) if view.scope == "user" else ("local", "project", "user")
    found = settings_of("claude", view).only(scopes).values(*_part().key)
    return [it for it in found if isinstance(it.value, dict)]


def _shared(setting: Found) -> Shared:
    return cast(JsonCommand, _part().edit).taken_apart(setting.value)


def _part() -> Part:
    return recipe("claude").parts("user")[PART]
