"""Warnings, before anything is paid, about a trial that would run and still mislead."""

import os
from collections.abc import Iterator
from pathlib import Path
from string import Template

from tokenmax.edits.block import START
from tokenmax.headless.launch import NETWORK_VARIABLES, launcher
from tokenmax.recipes import levers
from tokenmax.recipes.recipe import GUIDANCE, recipe
from tokenmax.report.formats import plural
from tokenmax.system.environment import SYSTEM_VARIABLES
from tokenmax.system.host import Host
from tokenmax.trial import sources
from tokenmax.trial.plan import TrialPlan
from tokenmax.trial.quirks import quirks
from tokenmax.trial.report.estimate import MIN_TASKS
from tokenmax.trial.spec import locate

ALWAYS_PASSED = ("HOME", "TMPDIR", "TRIAL_DIR", *SYSTEM_VARIABLES, *NETWORK_VARIABLES)


def find(host: Host, plan: TrialPlan) -> list[str]:
    found = [*_too_few_tasks(plan), *_missing_variables(host, plan), *_about_repos(host, plan)]
    return list(dict.fromkeys((*found, *_idle_levers(plan))))


def _idle_levers(plan: TrialPlan) -> Iterator[str]:
    agent = plan.trial.agent
    for arm in (order.arm for order in plan.orders):
        named = (levers.find(name, [agent])[agent] for name in arm.levers)
        if idle := [lever.name for lever in named if lever.shown_by == "mod"]:
            yield (
                f'Arm "{arm.name}" sets {" and ".join(idle)}, which a headless run cannot '
                "exercise: it has no pause that a person attends. Only the rest is measured."
            )


def _too_few_tasks(plan: TrialPlan) -> Iterator[str]:
    if not plan.choices.rehearse and (tasks := len(plan.trial.tasks)) < MIN_TASKS:
        yield (
            f"With {plural(tasks, 'task')} the report gives costs, but no verdict: "
            f"that needs {MIN_TASKS}."
        )


def _missing_variables(host: Host, plan: TrialPlan) -> Iterator[str]:
    for name in plan.trial.pass_env:
        if name not in host.env:
            yield f"`pass_env` names {name}, which is not set."
    passed = {*ALWAYS_PASSED, *launcher(plan.trial.agent).SYSTEM_VARIABLES, *plan.trial.pass_env}
    for arm in {order.arm.name: order.arm for order in plan.orders}.values():
        for text in (*arm.env.values(), *arm.args):
            for name in Template(text).get_identifiers():
                if name in host.env and name not in passed:
                    yield f'Arm "{arm.name}" uses ${name}. To expand it, add it to `pass_env`.'


def _about_repos(host: Host, plan: TrialPlan) -> Iterator[str]:
    starts = {
        (locate(Path(order.trial_dir), order.task.repo), order.task.commit or "")
        for order in plan.orders
        if order.task.repo
    }
    for repo, commit in sorted(starts):
        top = Path(sources.git(host, repo, "rev-parse", "--show-toplevel") or repo)
        for entry in os.get_exec_path(host.env):
            environment = (host.cwd / entry).resolve().parent
            if environment.is_relative_to(top) and (environment / "pyvenv.cfg").exists():
                yield (
                    f"Runs would share your virtual environment {environment}: they can change it, "
                    "and may import your checkout instead of their own. Deactivate it, and make "
                    "one in the task's `setup`."
                )
        agent = plan.trial.agent
        names = (recipe(agent).parts("project")[GUIDANCE].project, *quirks(agent).other_guidance)
        paths = [folder / name for folder in (top, repo) for name in names]
        if sources.git(host, repo, "grep", "-l", "-F", START, commit, "--", *paths):
            yield (
                f"Commit {commit[:10]} holds tokenmax's guidance, so the control gets it too. "
                "Remove it in the task's `setup`."
            )
