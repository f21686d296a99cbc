"""What `status` finds and prints. It does not import click."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tokenmax.cli import output, plans
from tokenmax.config import find_project
from tokenmax.engine.check.drift import drift
from tokenmax.engine.check.findings import Findings
from tokenmax.engine.plan import advice
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.reconcile import reconcile
from tokenmax.engine.plan.request import Request
from tokenmax.engine.state import runs
from tokenmax.engine.state.changes import Plan
from tokenmax.engine.state.manifest import NOTHING
from tokenmax.errors import UserError
from tokenmax.recipes import AGENTS, SHARED
from tokenmax.recipes.probes import probe_tools
from tokenmax.recipes.visibility import View
from tokenmax.system.host import Host

TOPICS = (
    *("cut-off run", "harmful parts", "departed agents", "kept parts"),
    *("project folder", "files in git", "untrimmed", "leftovers", "hidden now", "overridden"),
)
MOST_PLACES = 5
TARGETS = (None, "all", *AGENTS)
USUAL_CALL = (
    r"status(\0(?P<target>\w+))?(\0--(json|check|committed|scope[\0=](?P<scope>user|project)))*"
)


def without_click(words: Sequence[str]) -> int | None:
    """Answers the calls that prompts, hooks and CI make, for click's import is a third of their
    time. None leaves the call to click: any other spelling, and any failure."""
    if not (call := re.fullmatch(USUAL_CALL, "\0".join(words))) or call["target"] not in TARGETS:
        return None
    scope, as_json = call["scope"] or "user", "--json" in words
    output.prepare_streams()
    try:
        host = Host.current()
        if scope == "project":
            host = host._replace(cwd=find_project(host.cwd, host.home) or host.cwd)
        flags = {name: f"--{name}" in words for name in ("check", "committed")}
        return report(host, call["target"] or "all", scope, None, as_json=as_json, **flags)
    except (UserError, OSError):
        return None
    except KeyboardInterrupt:
        return 130


def report(
    host: Host,
    target: str,
    scope: str,
    mode: str | None,
    *,
    as_json: bool,
    check: bool,
    committed: bool,
) -> int:
    document: dict[str, Any] = {
        "command": f"status {target}",
        "status": "ok",
        "mode": mode or "stable",
        "scope": scope,
        "agents": {},
        "changed_files": [],
        "drift": [],
        "elsewhere": [],
        "warnings": runs.cut_off_warning(host),
    }
    try:
        draft = Draft(host)
        request = Request(
            "repair",
            target,
            AGENTS if target == "all" else (target,),
            scope,
            include_missing_agents=True,
        )
        plan = reconcile(draft, request, probe_tools(host, draft.before.probes))
        if plan.config and not (plan.problems or _shows_an_install(plan)):
            plan = plan._replace(sites={}, steps=[], warnings=[], after=plan.before)
        document |= _survey(host, request, plan, as_json)
        document["drift"] = [item._asdict() for item in drift(plan, committed_only=committed)]
        if committed:  # the other topics are about this machine
            document["warnings"] = Findings(host, request, plan).pick("kept parts", "files in git")
    except UserError as error:
        document |= output.failure_keys(error)
        if not as_json:
            output.error(error)
            return int(check)
    else:
        verdict = _verdict(host, request, plan, drifted=bool(document["drift"]))
        if check and verdict:
            document |= output.failure_keys(verdict)
        if not as_json:
            _show(document, host, plan, verdict)
    if as_json:
        output.print_json(document)
    return int(check and document["status"] != "ok")


def _shows_an_install(plan: Plan) -> bool:
    """A config file alone is none."""
    steps = (step for step in plan.steps if step.slot.site.agent != SHARED)
    return any(step.is_installed or step.slot.site in plan.recorded for step in steps)


def _verdict(host: Host, request: Request, plan: Plan, *, drifted: bool) -> UserError | None:
    target, scope = request.target, request.scope
    if drifted:
        repair = advice.command_line("repair", target, scope)
        hint = f"{repair} rewrites these, after a backup."
        if plan.problems:
            hints = dict.fromkeys(problem.hint for problem in plan.problems)
            hint = f"{repair} would be refused. {' '.join(hints)}"
        return UserError("The installation has drifted.", hint, code="drift")
    if plan.sites:
        return None
    whose = "" if target == "all" else f" for {plans.title(target)}"
    hint = f"Run {advice.command_line('install', target, scope)}."
    if any(site.root == host.cwd for site in advice.elsewhere(plan, request.agents)):
        hint = f"For this project, run {advice.command_line('status', target, 'project')}."
    return UserError(f"Nothing is installed{whose} at {scope} scope.", hint, code="not_installed")


def _survey(host: Host, request: Request, plan: Plan, as_json: bool) -> dict[str, object]:
    view = View(host, request.scope)
    pending = advice.pending(plan, view)
    agents = {agent: _agent(agent, plan, pending.get(agent, {})) for agent in plan.sites}
    for agent, site in plan.sites.items():
        if as_json or plan.after.installations.get(site, NOTHING).levers:
            agents[agent]["levers"] = advice.lever_states(plan, view, agent)
    return {
        "mode": plan.mode,
        "agents": agents,
        "config": plan.config,
        "elsewhere": [site._asdict() for site in advice.elsewhere(plan, request.agents)],
        "warnings": Findings(host, request, plan).pick(*TOPICS),
    }


def _agent(agent: str, plan: Plan, pending: Mapping[str, str]) -> dict[str, object]:
    site = plan.sites[agent]
    installation = plan.after.installations.get(site, NOTHING)
    steps = [step for step in plan.steps if step.slot.site == site and step.is_installed]
    parts = [step.slot for step in steps if step.slot.part.modes or not step.slot.part.lever]
    return {
        "status": "installed" if installation.active else "tuned",
        "mode": installation.mode,
        "root": site.root,
        "parts": [{"part": slot.part.id, "path": slot.path} for slot in parts],
        "pending": pending,
    }


def _near(path: Path, scope: str, host: Host) -> str:
    is_in_project = scope == "project" and path.is_relative_to(host.cwd)
    return path.relative_to(host.cwd).as_posix() if is_in_project else plans.short(path, host)


def _show(document: Mapping[str, Any], host: Host, plan: Plan, verdict: UserError | None) -> None:
    drifted = {item["agent"] for item in document["drift"]}
    rows = [
        [
            (plans.title(agent), "bold"),
            ("drifted", "yellow") if agent in drifted else (found["status"], "green"),
            found["mode"] if found["status"] == "installed" else "",
            ", ".join(
                item["part"] + (" (pending)" if item["part"] in found["pending"] else "")
                for item in found["parts"]
            ),
        ]
        for agent, found in document["agents"].items()
    ]
    if rows:
        output.table(["Agent", "State", "Mode", "Parts"], rows)
    due = [step.slot for step in plan.steps if step.is_change]
    if levers := [
        row
        for agent, found in document["agents"].items()
        for row in plans.lever_rows(
            agent, found.get("levers", {}), {it.part.lever for it in due if it.site.agent == agent}
        )
    ]:
        output.say()
        output.table(["Agent", "Lever", "State"], levers)
    if document["drift"]:
        output.say()
        output.table(
            ["File", "Drift"],
            [
                [_near(i["path"], document["scope"], host), plans.short(i["detail"], host)]
                for i in document["drift"]
            ],
        )
    places = dict.fromkeys(plans.short(site["root"], host) for site in document["elsewhere"])
    if places:
        more = f" and {len(places) - MOST_PLACES} more" if len(places) > MOST_PLACES else ""
        output.note(f"Also installed in {', '.join(list(places)[:MOST_PLACES])}{more}.")
    if document["config"]:
        output.note(f"As chosen in {plans.short(document['config'], host)}.")
    plans.show_warnings(document["warnings"], host)
    output.heading(
        plans.short(f"{verdict.message} {verdict.hint}", host) if verdict else "No drift."
    )
