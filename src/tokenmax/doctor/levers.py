"""Did the agent obey? Compares its first request with and without each of our levers."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any

from tokenmax.doctor.anatomy import Anatomy, parts
from tokenmax.doctor.mirror import Mirror
from tokenmax.doctor.session import Session, run_session
from tokenmax.doctor.verdict import LiveResult
from tokenmax.edits.base import Unsafe, readable
from tokenmax.engine.plan import sites
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.invocation import command_line
from tokenmax.engine.plan.levers import LeverState, lever_states_here
from tokenmax.engine.state.manifest import NOTHING, SCOPES, Site
from tokenmax.engine.state.slots import find_part
from tokenmax.engine.state.stored import digest
from tokenmax.headless.job import Job
from tokenmax.recipes.levers import Lever, levers_of
from tokenmax.recipes.recipe import SETTINGS, Part, recipe
from tokenmax.recipes.roots import below
from tokenmax.recipes.settings import settings_of
from tokenmax.recipes.visibility import View, is_needed, lever_obstacles
from tokenmax.system.host import Host
from tokenmax.system.interrupts import side_by_side

# Longer than any cap, and no log, so that no hook shortens it.
LONG_OUTPUT = "seq 100000"
# The mod sets this variable as it starts, and the agent's shell inherits it.
ASK_MOD, MOD_ANSWER = 'echo "mod=$TOKENMAX_MOD"', "mod=loaded"
# A cap is kept loosely, and the agent adds words of its own.
CAP_SLACK, CAP_FRAME = 1.25, 1500
# Two requests of one set-up differ by less, in their ids.
NOISE_BYTES = 10


def check(result: LiveResult, host: Host, agent: str, own: Anatomy, timeout: float) -> None:
    """Adds to `result` the request's parts, and a verdict on each lever."""
    ours = {
        name: (scope, found)
        for scope in SCOPES
        for name, found in lever_states_here(Draft(host), agent, scope).items()
        if found.state in ("set", "overridden")
    }
    levers = {name: levers_of(agent)[name] for name in ours}
    shrinking = [name for name, lever in levers.items() if lever.shown_by == "size"]
    ways = {lever.shown_by for lever in levers.values()}
    asked = {way: it for way, it in (("output", LONG_OUTPUT), ("mod", ASK_MOD)) if way in ways}

    def session(without: frozenset[str]) -> Session:
        adjust = partial(_copy_settings, own, without)
        return run_session(host, agent, timeout, "as_it_is", adjust, {} if without else asked)

    left_out = dict.fromkeys(map(frozenset[str], ([], ours, *([name] for name in shrinking))))
    sessions = dict(
        zip(left_out, side_by_side([partial(session, s) for s in left_out]), strict=True)
    )
    actual, plain = sessions[frozenset()], sessions[frozenset(ours)]
    result.model = actual.request.model
    result.request = parts(own, actual)
    result.request_without_levers = parts(own, plain) if ours else None
    for name, (scope, found) in ours.items():
        without = sessions.get(frozenset([name]), plain)
        usual = settings_of(agent, host).usual(levers[name])
        status = _status(own, levers[name], found, usual, actual, without)
        # A project's settings wait for the user's trust.
        waits = scope == "project" and _awaited(agent, levers[name], View(host, scope))
        if waits and status in ("ignored", "no_effect"):
            status = "pending"
            result.notes.append(f"{name} is not in force yet. {waits[0]}")
        change = actual.size - without.size if name in shrinking else None
        result.levers[name] = {"status": status, "bytes": change}
        unset = command_line("tune", f"{agent} --unset {name}", scope)
        if status == "larger":
            result.problems.append(
                f"{name} makes each request {change:,} bytes larger. Run {unset}."
            )
        elif status == "ignored" and levers[name].shown_by == "mod":
            result.problems.append(
                f"{recipe(agent).title} did not load the mod of {name}. Only unchanged files are "
                f"tried, and {command_line('repair', agent, scope)} renews them. Otherwise this "
                f"release or folder does not run it; {unset} removes it."
            )
        elif found.stopped:
            result.notes.append(f"{name} is not in force: {found.stopped}")
        elif status == "ignored":
            result.problems.append(
                f"{recipe(agent).title} ignored {name}. It may not read that file here, or no "
                f"longer know the setting; {unset} removes it."
            )
        elif status == "no_effect":
            result.notes.append(f"{name} does nothing with {result.model}. {unset} removes it.")


def _awaited(agent: str, lever: Lever, view: View) -> list[str]:
    if lever.shown_by == "mod" and is_needed(agent, "awaits_trust", view):
        return [f"Start {recipe(agent).title} here and trust the folder."]
    return lever_obstacles(agent, view)


def _status(
    own: Anatomy, lever: Lever, found: LeverState, usual: Any, actual: Session, without: Session
) -> str:
    if found.state == "overridden" and not found.lacks_files:
        return "overridden"
    if lever.shown_by == "mod":
        return "obeyed" if MOD_ANSWER in actual.outputs["mod"] else "ignored"
    if lever.shown_by == "size":
        if abs(actual.size - without.size) <= NOISE_BYTES:
            return "no_effect"
        return "obeyed" if actual.size < without.size else "larger"
    if lever.shown_by == "output":
        length, most = len(actual.outputs["output"]), found.value * CAP_SLACK + CAP_FRAME
        if most >= usual:  # the agent's own cap would pass for ours
            return "not_shown"
        return "obeyed" if 0 < length <= most else "ignored"
    shown = [own.lever_values(it.body) for it in (actual.request, without.request)]
    now, before = (values.get(lever.name) for values in shown)
    if now is None and before is None:
        return "no_effect" if lever.name in shown[0] else "not_shown"
    if now == found.value or (now is None and found.value is True):
        return "obeyed"
    # A ceiling changes nothing where the agent stays below it anyway.
    below = takewhile(found.value.__ne__, lever.choices if lever.is_ceiling else ())
    return "no_effect" if now in list(below) else "ignored"


def _copy_settings(own: Anatomy, without: Collection[str], mirror: Mirror, job: Job) -> Job:
    """Adds to the mirror the settings that shape a request, as they are without those levers."""
    draft, view = Draft(mirror.host), View(mirror.host, "user")
    for scope in SCOPES:
        path, site = view.settings_path(job.agent, scope), sites.locate(draft, job.agent, scope)
        records = draft.installations.get(site, NOTHING).records
        data, copy = view.read(path), view.read(mirror.place(path))
        for part in _parts(own, job.agent, scope, records):
            with suppress(Unsafe):
                found, record = part.edit.read(data), records.get(part.id)
                is_ours = record is not None and record.hash in map(digest, found)
                if record and data and is_ours and part.lever in without:
                    found, is_ours = (
                        part.edit.read(part.edit.remove(data, found[-1], record.facts)[0]),
                        False,
                    )
                # An object of the user's could hold a key, or another address.
                if found and (is_ours or not isinstance(json.loads(found[-1]), dict | list)):
                    copy = copy if part.edit.read(copy) else part.edit.put(copy, found[-1], {})[0]
        if copy is not None:
            mirror.write(path, copy)
        _copy_files(mirror, site, records)
    return job._replace(model=own.model(view))


def _copy_files(mirror: Mirror, site: Site, records: Mapping[str, Any]) -> None:
    """A lever's files are code that the agent runs, so only those that are as we wrote them."""
    for part in recipe(site.agent).parts(site.scope).values():
        if part.levers and part.template and part.id in records:
            data = mirror.read(path := below(site.root, part.path(site.scope)))
            if data and records[part.id].hash in map(digest, readable(part.edit, data)):
                mirror.write(path, data)


def _parts(own: Anatomy, agent: str, scope: str, records: Mapping[str, Any]) -> list[Part]:
    known = [part.id for lever in levers_of(agent).values() for part in lever.parts()]
    found = (find_part(agent, scope, name) for name in dict.fromkeys((*known, *records)))
    # A setting that runs a program, such as a status line, shapes no request.
    of_levers = [it for it in found if it and it.levers and it.kind in SETTINGS and not it.runs]
    value = next(part for part in of_levers if part.kind != "json_item")
    shaping = (value._replace(id=name, key=name.split("."), levers=()) for name in own.SHAPING)
    keys = {tuple(part.key) for part in of_levers}
    return [*of_levers, *(part for part in shaping if tuple(part.key) not in keys)]
