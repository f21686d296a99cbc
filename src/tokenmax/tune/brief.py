"""A plan with levers on one screen: the files, then each lever by its saving, then the total."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from tokenmax.audit.savings import NOTHING, Saving
from tokenmax.audit.show.screen import COLUMNS, ROWS, Line, wrapped
from tokenmax.audit.show.wording import CENT, money, ranged, setting
from tokenmax.engine.plan.changes import Change, Plan
from tokenmax.engine.state.manifest import Site
from tokenmax.recipes.levers import Lever, levers_of
from tokenmax.recipes.recipe import recipe
from tokenmax.report.stats import grouped
from tokenmax.system.host import Host
from tokenmax.tune.advice import Advice

ROOM = ROWS - 2  # The command is above, and the question below.
INDENT = " " * 9


class Detail(IntEnum):
    """Each leaves out more than the one before."""

    WHOLE = 0
    NO_PURPOSE = 1  # What a lever does.
    NO_FEATURES = 2  # The list of what `lean` drops.
    NO_FILES = 3
    NAMES_ONLY = 4  # But for the largest savings.


class ChosenLever(NamedTuple):
    """A lever that the plan sets."""

    agent: str
    lever: Lever
    value: Any
    gives_up: str
    saves: float


def entries(plan: Plan, advice: Advice) -> list[ChosenLever]:
    found = []
    for agent, site in plan.sites.items():
        after = plan.installed[agent]
        steps = (step for step in plan.steps if step.is_change and step.slot.site == site)
        changed = {name for step in steps for name in step.slot.part.levers}
        for name in advice.values.get(agent, ()):
            if name in changed and (value := after.levers.get(name)) is not None:
                lever, saves = levers_of(agent)[name], advice.findings[agent].levers[name].adds
                gives_up = lever.given_up(value, after.records)
                found.append(ChosenLever(agent, lever, value, gives_up, saves))
    return found


def screen(plan: Plan, advice: Advice, host: Host) -> list[Line]:
    """In as much detail as fits."""
    chosen = entries(plan, advice)
    by_name = grouped(chosen, lambda entry: entry.lever.name)
    groups = sorted(by_name.values(), key=lambda group: -sum(it.saves for it in group))
    if not groups:
        return list(_files(plan, host, Detail.WHOLE))
    for detail in Detail:
        lines = [*_files(plan, host, detail), ("Sets these levers, for a saving of about:", "bold")]
        if not any(entry.saves >= CENT for entry in chosen):
            lines[-1] = ("Sets these levers:", "bold")
        for rank, group in enumerate(groups):
            lines += _lever(group, detail, is_small=rank >= 3)
        lines += _closing(chosen, advice, detail)
        if len(lines) <= ROOM:
            break
    return lines


def _files(plan: Plan, host: Host, detail: Detail) -> Iterator[Line]:
    parts = [step.slot.part for step in plan.steps if step.is_change and step.slot.part.modes]
    hooks = ", command and hooks" if any(part.runs for part in parts) else " and command"
    what = f"Installs the guidance{hooks} ({plan.mode} mode)" if parts else "Changes"
    if detail >= Detail.NO_FILES:
        titles = ", ".join(recipe(agent).title for agent in plan.sites)
        where = f"{what} for {titles}." if parts else f"Changes the settings of {titles}."
        yield from wrapped(where, "bold")
        return
    yield f"{what}{' in' * bool(parts)} these files:", "bold"
    others = {change.target: change for change in plan.changes}
    for agent, site in plan.sites.items():
        steps = (step for step in plan.steps if step.is_change and step.slot.site == site)
        targets = dict.fromkeys(step.slot.target for step in steps)
        if changes := [others.pop(target) for target in targets if target in others]:
            yield from _paths(recipe(agent).title, changes, site, host)
    if plan.config and any(plan.config in change.paths for change in others.values()):
        yield f"  {'Your choices':13}{host.short(plan.config)}", None


def _paths(title: str, changes: Sequence[Change], site: Site, host: Host) -> Iterator[Line]:
    """As many names as fit one line. Links come first, with where they lead."""
    names: list[str] = []
    for change in sorted(changes, key=lambda it: not it.paths[0].is_symlink()):
        path = change.paths[0]
        is_near = (names or site.scope == "project") and path.is_relative_to(site.root)
        name = path.relative_to(site.root).as_posix() if is_near else host.short(path)
        names.append(name + f" -> {host.short(change.target)}" * path.is_symlink())
    for shown in range(len(names), 0, -1):
        more = f" and {len(names) - shown} more" * (shown < len(names))
        if len(line := f"  {title:13}{', '.join(names[:shown])}{more}") <= COLUMNS:
            break
    yield from wrapped(line, hang=" " * 15)


def _lever(group: Sequence[ChosenLever], detail: Detail, *, is_small: bool) -> Iterator[Line]:
    """One lever, for all the agents that get it."""
    lever, saves, agents = group[0].lever, sum(it.saves for it in group), dict[str, list[str]]()
    for entry in group:
        agents.setdefault(setting(lever.name, entry.value), []).append(recipe(entry.agent).title)
    where = "; ".join(f"{name} on {', '.join(titles)}" for name, titles in agents.items())
    yield from wrapped(f"{money(saves) * (saves >= CENT):>7}  {where}", "green", INDENT)
    costs = {entry.gives_up: recipe(entry.agent).title for entry in group}
    texts = [f"Gives up{f' on {by}' * (len(costs) > 1)}: {it}" for it, by in costs.items()]
    if lever.warning or (detail == Detail.NAMES_ONLY and is_small):
        texts = []  # A warning stands for what the lever gives up, and always stays.
    if detail == Detail.WHOLE:
        texts.insert(0, lever.does)
    elif texts and lever.features and detail >= Detail.NO_FEATURES:
        texts = [lever.does]
    for text in filter(None, (*texts, lever.warning)):
        yield from wrapped(INDENT + text, hang=INDENT)


def _closing(chosen: Sequence[ChosenLever], advice: Advice, detail: Detail) -> list[Line]:
    lines: list[Line] = []
    if detail >= Detail.NO_FEATURES:
        lines.append(("`tokenmax tune --list` has all that each lever does and gives up.", "dim"))
    if not any(entry.saves >= CENT for entry in chosen):
        return [
            *lines,
            ("General defaults: no recent request prices them. --since goes further back.", "dim"),
        ]
    audits = [advice.findings[agent] for agent in dict.fromkeys(entry.agent for entry in chosen)]
    bill, names = money(sum(it.cost for it in audits)), {(it.agent, it.lever.name) for it in chosen}
    total = f"Of the {bill} spent"
    # The joint figure is that of all the recommended levers, and a project does not get them all.
    if all((audit.agent, name) in names for audit in audits for name in audit.together.value):
        sums = zip(*(audit.together.beyond or NOTHING for audit in audits), strict=True)
        total = f"Together {ranged(Saving(*map(sum, sums)))} of {bill}"
    return lines + wrapped(f"{total}: inferred, with quality unmeasured.", "bold")
