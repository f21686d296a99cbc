"""What Gemini CLI's recipe cannot say: untrusted folders, and commands that collide."""

import codecs
from collections.abc import Collection

from tokenmax.adapters.gemini.settings import Settings
from tokenmax.adapters.gemini.trust import distrusting_variable, trust
from tokenmax.config import PROJECT_FILE
from tokenmax.recipes.caps import cap_objection
from tokenmax.recipes.notes import Note
from tokenmax.recipes.recipe import CAP, Part, recipe
from tokenmax.recipes.rules import listed
from tokenmax.recipes.visibility import View, pending_hooks


def hidden_reasons(view: View) -> list[str]:
    reasons = []
    if view.scope == "project" and not trust(view):
        variable = distrusting_variable(view)
        reasons.append(
            f"Gemini CLI loads nothing from {view.host.cwd} while that folder is untrusted. "
            + (f"Unset {variable}." if variable else "Start `gemini` there and trust it.")
        )
    if view.scope == "user" and (sandbox := Settings("gemini", view).container()):
        reasons.append(
            Note(
                f"With {sandbox.source}, Gemini CLI runs in a container, without your guidance. "
                "`tokenmax install gemini --scope project` reaches it."
            )
        )
    commands = view.distinct_files(
        *(view.part_path("gemini", scope, "command") for scope in ("user", "project"))
    )
    if len(commands) > 1:
        has_file = view.read(view.host.cwd / PROJECT_FILE) is not None
        reasons.append(
            f"The command is in both {commands[0]} and {commands[1]}, so /tokenmax does not expand "
            "in this project; /user.tokenmax does. To rename the project's, run "
            f"`tokenmax install gemini --scope project{' --save' * has_file}`, and commit that."
        )
    settings = view.part_path("gemini", view.scope, CAP)
    if (view.read(settings) or b"").startswith(codecs.BOM_UTF8):
        reasons.append(
            f"{settings} starts with a byte-order mark, on which Gemini CLI exits. "
            "Save it as UTF-8 without one."
        )
    return reasons


def objection(part_id: str, view: View) -> str | None:
    return cap_objection("gemini", view) if part_id == CAP else None


def pending_steps(part_ids: Collection[str], view: View) -> dict[str, str]:
    parts = recipe("gemini").parts(view.scope)
    hooks = [part for part in parts.values() if part.id in part_ids and part.kind == "hook"]
    waiting = {part.id: step for part in hooks if (step := _hook_step(part, view))}
    return pending_hooks("Gemini CLI", waiting)


def _hook_step(part: Part, view: View) -> str | None:
    name, settings = part.value["hooks"][0]["name"], Settings("gemini", view)
    if sandbox := settings.container():
        return Note(f"no hook of ours runs in the container that {sandbox.source} asks for.")
    if off := settings.hooks_off():
        return f"{off[0].path} switches hooks off. Set hooksConfig.enabled to true."
    if any(name in listed(it.value) for it in settings.values("hooksConfig", "disabled")):
        return f"it is switched off. Start `gemini` and run `/hooks enable {name}`."
    return None
