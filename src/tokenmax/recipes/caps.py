"""When aggressive mode leaves its output cap out. `tune --set output-cap` sets one regardless."""

from tokenmax.recipes.notes import Note
from tokenmax.recipes.recipe import CAP, recipe
from tokenmax.recipes.settings import IN_REPOSITORY, settings_of
from tokenmax.recipes.visibility import View


def no_rescue(agent: str, view: View) -> str | None:
    """Why nothing would point the model to a failure that the cap cuts."""
    if view.host.is_windows:
        return "on Windows"
    # The user's own cap must not come and go with the folder that they are in.
    switches = settings_of(agent, view).hooks_off()
    counted = (it for it in switches if view.scope == "project" or it.scope not in IN_REPOSITORY)
    return next((f"with {it.source}" for it in counted), None)


def cap_objection(agent: str, view: View) -> str | None:
    if why := no_rescue(agent, view):
        return Note(f"{recipe(agent).title} got no output cap: its rescue hook cannot run {why}.")
    part, path = recipe(agent).parts("user")[CAP], view.part_path(agent, "user", CAP)
    if view.scope == "user" or view.setting(path, *part.key) in (None, part.value):
        return None
    return Note(f"{path} sets your own {'.'.join(part.key)}, so the project got no output cap.")
