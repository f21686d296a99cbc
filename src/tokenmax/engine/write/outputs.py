"""Deletes what our parts wrote at work: saved outputs, and the state of a lever."""

from contextlib import suppress
from pathlib import PurePath

from tokenmax import registry
from tokenmax.engine.plan.changes import Action, Plan
from tokenmax.engine.state.manifest import Manifest
from tokenmax.recipes import AGENTS
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.roots import config_root
from tokenmax.system import saved
from tokenmax.system.host import Host


def sweep(host: Host, plan: Plan) -> None:
    """After a run: the old ones, and all those of an agent whose hooks it took away."""
    removed = (step.slot for step in plan.steps if step.action is Action.REMOVE)
    hooks = (slot for slot in removed if slot.part.runs and slot.part.modes)
    gone = {slot.site.agent for slot in hooks if not slot.part.needs}
    gone.update(plan.leaving, _saving(plan.before) - _saving(plan.after))
    own = saved.own_folder(str(host.home))
    known = saved.expire(own)
    for agent in AGENTS:
        age = 0 if agent in gone else saved.MAX_AGE_SECONDS
        # An adapter's hook.py says where below the agent's root they lie, unless in our folder.
        if not (adapter := registry.find(agent, "hook")):
            continue
        if not (place := getattr(adapter, "SAVED_IN", "")):
            saved.prune(own, age)
            continue
        elsewhere = (it for it in known if PurePath(it).match(PurePath(place).name))
        for folder in {*elsewhere, *map(str, config_root(agent, host).glob(place))}:
            saved.prune(folder, age)
    if gone and not _saving(plan.after):
        saved.prune(own, 0)
    saved.expire(own)
    for agent, name in _levers(plan.before) - _levers(plan.after):
        if (lever := levers_of(agent).get(name)) and lever.state:
            with suppress(OSError):
                (host.state_dir / lever.state).unlink()


def _levers(manifest: Manifest) -> set[tuple[str, str]]:
    return {(site.agent, name) for site, it in manifest.installations.items() for name in it.levers}


def _saving(manifest: Manifest) -> set[str]:
    found = manifest.installations.items()
    return {site.agent for site, it in found if it.active and it.hooks and it.mode == "aggressive"}
