"""The audit for people: the sentences and tables that the terminal and the page share."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tokenmax.audit.causes import CAUSES
from tokenmax.audit.findings import Findings
from tokenmax.audit.in_force import UNUSED, LeverResult
from tokenmax.audit.offers import Offer, Verdict
from tokenmax.audit.prefix import CALLABLE
from tokenmax.audit.report import AuditReport
from tokenmax.audit.savings import NOTHING, Saving
from tokenmax.audit.spending import LONG_CONTEXT, SessionCost
from tokenmax.history.times import iso_day
from tokenmax.history.window import Window
from tokenmax.recipes import AGENTS
from tokenmax.recipes.levers import levers_of
from tokenmax.report.formats import KIND_TITLES, compact, count, percent, plural, some
from tokenmax.report.tables import Cell, Table

CAUSE_TITLES = {
    "prefix": "Instructions and tools, resent",
    "output": "Answers and thinking",
    "carried_output": "Earlier answers, resent",
    "file_reads": "Files read",
    "shell": "Shell output",
    "other_tools": "Other tools' results",
    "user": "Prompts, skills and reminders",
    "cache_misses": "Cache misses",
    "compaction": "Compactions",
    "subagents": "Subagents and side requests",
    "unexplained": "Unexplained",
    "pings": "Pings that kept the cache warm",
}
MISS_TITLES = {
    "idle": "After a pause",
    "model_switch": "After a change of model",
    "other": "With no visible reason",
}
PART_TITLES = {
    "system": "System prompt",
    "instructions": "Instruction files",
    "tools": "Tools",
    "skills": "Skills",
    "mcp_servers": "MCP servers",
    "subagents": "Subagent list",
    "not_recorded": "Not in the transcripts",
}
INFERRED = "Savings are inferred: the same work at another price, with quality unmeasured."
SUBSCRIPTION = "A subscription's limits may weigh tokens otherwise than list prices do."
SAVED, EXPECTED = "saved", "expected"
CENT = 0.005
NAMED = 8


class Resumable(NamedTuple):
    """A costly conversation, and the way back to it."""

    session: SessionCost
    summary: str
    resume: str | None
    is_gone: bool


class Choice(NamedTuple):
    """A lever of one agent."""

    audit: Findings
    name: str
    offer: Offer

    @property
    def setting(self) -> str:
        return setting(self.name, self.offer.value)

    @property
    def gives_up(self) -> str:
        return levers_of(self.audit.agent)[self.name].given_up(self.offer.value)

    @property
    def is_suggested(self) -> bool:
        """A lever that comes with a warning is priced, but put forward only if recommended."""
        warning = levers_of(self.audit.agent)[self.name].warning
        return self.offer.adds >= CENT and (self.offer.recommended or not warning)

    @property
    def worth(self) -> tuple[str, Saving | None]:
        """What its figure is, and the figure. A lever that is set adds nothing, but has a worth."""
        if self.offer.verdict != Verdict.SET:
            return "", self.offer.beyond
        return worth(self.audit, self.name)

    @property
    def is_asked(self) -> bool:
        return self.name in self.audit.asked


def worth(audit: Findings, name: str) -> tuple[str, Saving | None]:
    """Of a lever that is set: what it has saved, else what it would on this history."""
    if not (outcome := audit.in_force.get(name)):
        return "your own", None
    if outcome.is_ignored:
        return "no effect", None
    if outcome.saving and abs(outcome.saving.middle) >= CENT:
        return SAVED, outcome.saving
    if outcome.expected and outcome.expected.middle >= CENT:
        return EXPECTED, outcome.expected
    return "nothing yet" if outcome.saving or outcome.expected else "no figure", None


def money(value: float | None) -> str:
    """$1,234, or $12.30 below a hundred: an inferred figure is no more exact than that."""
    if value is None:
        return "n/a"
    digits = 0 if abs(value) >= 99.995 else 2
    return f"{'-' * (round(value, digits) < 0)}${abs(value):,.{digits}f}"


def spread(saving: Saving) -> str:
    return " to ".join(dict.fromkeys(map(money, (saving.low, saving.high))))


def ranged(saving: Saving) -> str:
    """$12.30 ($8.00 to $15.10)"""
    middle, ends = money(saving.middle), spread(saving)
    return middle if ends == middle else f"{middle} ({ends})"


def setting(name: str, value: Any) -> str:
    """For display: a list of names is left out."""
    return f"{name}={value}" if isinstance(value, str | int) and value is not True else name


def extent(audits: list[Findings], window: Window) -> str:
    times = [time for audit in audits for time in audit.times]
    return _extent(sum(audit.requests for audit in audits), times, window)


def _extent(requests: int, times: list[float], window: Window) -> str:
    days = " to ".join(dict.fromkeys(map(window.day, (min(times), max(times)))))
    return f"{plural(requests, 'request')}, {days}"


def long_contexts(audits: list[Findings]) -> str:
    cost = sum(audit.spending.on_long_contexts for audit in audits)
    share = percent(cost / (sum(audit.cost for audit in audits) or 1), 0)
    size = f"{count(LONG_CONTEXT)} tokens"
    return f"{share} went to contexts over {size}." if cost else f"No context passed {size}."


def absences(report: AuditReport) -> list[str]:
    """Why there is nothing to show."""
    lines = [
        f"{report.agents[agent].title} has {_extent(len(history), history.time, report.window)}."
        for agent, history in report.history.requests.items()
        if history
    ]
    if lines:
        window = report.window if _starts_in_folder(report) else Window(folder=report.window.folder)
        return [f"No requests {window.describe()}.", *lines]
    return [
        f"{audit.title}: no transcripts with usage in "
        f"{' and '.join(map(str, report.history.searched[agent]))}."
        for agent, audit in report.agents.items()
    ]


def _starts_in_folder(report: AuditReport) -> list[float]:
    """Each agent's first request in the window's folder, whatever the window's dates."""
    undated = Window(folder=report.window.folder)
    inside = (each.within(undated) for each in report.history.requests.values())
    return [each.time[0] for each in inside if each]


def unanswered(report: AuditReport, chosen: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """For each lever that was asked about, and that no agent with requests has."""
    priced = {name for audit in report.active for name in audit.asked}
    for name in dict.fromkeys(name for named in chosen.values() for name in named):
        if report.active and name not in priced:
            owners = (
                audit.title for agent, audit in report.agents.items() if name in chosen[agent]
            )
            yield f"{name} has no figure: there are no requests of {' or '.join(owners)} to replay."


def causes(audits: list[Findings], *, in_tokens: bool = False) -> list[tuple[str, float]]:
    """Titles and dollars, or tokens, the largest first."""
    splits = [audit.tokens_by_cause if in_tokens else audit.by_cause for audit in audits]
    sums = {CAUSE_TITLES[cause]: sum(split[cause] for split in splits) for cause in CAUSES}
    return sorted((pair for pair in sums.items() if pair[1] > 1e-9), key=lambda pair: -pair[1])


def choices(audits: list[Findings]) -> list[Choice]:
    """Those that the user asked about, then those that would add most to the recommended ones."""

    def rank(choice: Choice) -> tuple[bool, bool, float]:
        offer = choice.offer
        is_extra = offer.on_top is not None and not offer.recommended
        adds = min(offer.adds, offer.on_top or 0) if is_extra else offer.adds
        return not choice.is_asked, not choice.is_suggested, -adds

    found = (Choice(audit, name, offer) for audit in audits for name, offer in audit.levers.items())
    return sorted(found, key=rank)


def together(audits: list[Findings]) -> str:
    if not any(audit.together.recommended for audit in audits):
        return "There is nothing for `tokenmax tune` to change."
    total = Saving(*map(sum, zip(*(it.together.beyond or NOTHING for it in audits), strict=True)))
    middle, bill = total.middle, sum(audit.cost for audit in audits) or 1
    return (
        f"The recommended levers together would save {money(middle)}, "
        f"or {percent(middle / bill, 0)} ({spread(total)})."
    )


def already_saved(audits: list[Findings]) -> str:
    """The part of the saving on the history that the agent now makes without us."""
    sums = (audit.together for audit in audits if audit.together.recommended)
    gap = sum((each.saving or NOTHING).middle - each.adds for each in sums)
    is_notable = gap > 0.01 * sum(audit.cost for audit in audits)
    return (
        f"That leaves out {money(gap)}, which today's settings and defaults save already."
        * is_notable
    )


def troubles(audits: list[Findings]) -> Iterator[tuple[str, str]]:
    """For each lever that is not obeyed or does harm, a sentence, and a command if one helps."""
    for audit in audits:
        for name, outcome in audit.in_force.items():
            what, undo = setting(name, outcome.value), f"tokenmax tune {audit.agent} --unset {name}"
            if outcome.project:
                undo = f"cd {shlex.quote(outcome.project)} && {undo} --scope project"
            if outcome.is_ignored:
                yield f"{what} has no effect on {audit.title}. {outcome.reason}", ""
            elif outcome.harm:
                yield f"{what} is in the way on {audit.title}. {outcome.harm}", undo
            elif outcome.saving and outcome.saving.middle <= -CENT:
                expected = (audit.levers[name].saving or NOTHING).middle
                # Pings lose in some pauses and win in others, so a first loss is no verdict.
                if outcome.pings and expected > -outcome.saving.middle:
                    continue
                loss = money(-outcome.saving.middle)
                yield f"{what} has cost {loss} more than it saved on {audit.title}.", undo


def in_force_summaries(report: AuditReport) -> Iterator[str]:
    for audit in report.active or report.agents.values():
        if not (outcomes := audit.in_force):
            continue
        firsts = [it.first for it in outcomes.values() if it.first]
        since = report.window.day(min(firsts or (it.since for it in outcomes.values())))
        is_used = any(it.reason != UNUSED for it in outcomes.values())
        nets = []
        for name in outcomes:
            kind, saving = worth(audit, name)
            if kind == SAVED and saving:
                nets.append(f"{name} {money(saving.middle)}")
            elif saving or is_used:
                nets.append(f"{name} ({f'{money(saving.middle)} {kind}' if saving else kind})")
            else:
                nets.append(name)
        if is_used:
            yield f"Saved on {audit.title} since {since}, net: {', '.join(nets)}."
        else:
            yield f"Set on {audit.title} since {since}, and not yet used: {', '.join(nets)}."
        yield from _pings(audit)


def _pings(audit: Findings) -> Iterator[str]:
    for name, outcome in audit.in_force.items():
        if (tally := outcome.pings) and tally.sent:
            pauses = plural(tally.hits + tally.misses, "long pause")
            yield (
                f"{name}, by the provider's counters: {plural(tally.sent, 'ping')} cost "
                f"{money(tally.cost)}, and {tally.hits:,} of {pauses} ended in a cache hit, "
                f"which spared {money(tally.spared)}."
            )


def next_command(
    report: AuditReport, since: str | None, mode: str | None, *, has_own_prices: bool
) -> str | None:
    """`since` and `mode` are the flags as they were typed, if they were."""
    audits = report.active
    is_all = len(report.agents) == len(AGENTS)
    if not audits:
        named = ["--cli"] * (len(report.agents) > 1) + [",".join(report.agents)]
        return _wider_audit(report, [] if is_all else named)
    if undo := next((command for _, command in troubles(audits) if command), None):
        return undo
    ranked = choices(audits)
    asked = [each for each in ranked if each.is_asked and each.offer.adds > 0]
    asked = [each for each in asked if not each.offer.doubt]
    due: dict[str, list[str]] = {}
    for each in (each for each in ranked if each in asked or each.offer.recommended):
        spelled = levers_of(each.audit.agent)[each.name].spelled(each.offer.value)
        due.setdefault(each.audit.agent, []).extend(("--set", spelled))
    same = (["--since", since] if since else []) + (["--mode", mode] if mode else [])
    # `tune` cannot be given the other flags, and without them might choose otherwise.
    if asked or report.window.until or report.window.folder or has_own_prices:
        calls = [[agent, *flags] for agent, flags in due.items()]
    else:
        calls = [same] if due and is_all else [[agent, *same] for agent in due]
    return " && ".join(shlex.join(["tokenmax", "tune", *words]) for words in calls) or None


def _wider_audit(report: AuditReport, target: list[str]) -> str | None:
    """Without the dates, or, if the folder is why the window is empty, without the folder."""
    folder, inside = report.window.folder, _starts_in_folder(report)
    starts = inside or [each.time[0] for each in report.history.requests.values() if each]
    if not starts:
        return None
    kept = ["--cwd", str(folder)] if folder and inside else []
    return shlex.join(["tokenmax", "audit", *target, "--since", iso_day(min(starts)), *kept])


def tables(audit: Findings, window: Window) -> dict[str, Table]:
    def shares(heading: str, titles: Mapping[str, str], sums: Mapping[str, float]) -> Table:
        rows = [
            [titles.get(key, key), money(cost), percent(cost / (audit.cost or 1))]
            for key, cost in sums.items()
            if cost > 1e-9
        ]
        return Table([heading, "Cost", "Of the bill"], rows, (1, 2))

    resent = f"Resent each time ({compact(audit.prefix.median_tokens)} tokens)"
    curve = [[count(limit), money(it.middle), spread(it)] for limit, it in audit.curve.items()]
    return {
        "causes": shares("Cause", {}, dict(causes([audit]))),
        "kinds": shares("Kind of token", KIND_TITLES, audit.by_kind),
        "misses": shares("Cache misses", MISS_TITLES, audit.misses),
        "prefix_parts": shares(resent, PART_TITLES, audit.prefix.by_part),
        "projects": shares("Dearest projects", {}, dict(audit.spending.projects)),
        "curve": Table(["Compacting at", "Saves on the history", "Range"], curve, (1, 2)),
        "in_force": _in_force(audit, window),
    }


def conversations(report: AuditReport, audit: Findings) -> list[Resumable]:
    found = []
    for each in audit.spending.dearest:
        extent = _extent(each.requests, [each.start, each.end], report.window)
        summary = f"{folder_name(each.project)}, {extent}, peak {compact(each.peak)}"
        is_gone = each.session in report.history.merged[audit.agent].gone
        found.append(
            Resumable(each, summary, report.history.resume(audit.agent, each.session), is_gone)
        )
    return found


def folder_name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2][:24] or path


def unused(audit: Findings) -> Iterator[str]:
    for part in CALLABLE:
        if items := [item for item in audit.prefix.items if item.unused and item.part == part]:
            names = some([item.name for item in items], NAMED)
            cost = money(sum(item.cost_usd for item in items))
            yield f"{PART_TITLES[part]} offered and never used, {cost}: {names}."


def _in_force(audit: Findings, window: Window) -> Table:
    def figures(outcome: LeverResult) -> list[Cell]:
        if not (outcome.saving and outcome.first and outcome.last):
            return [(outcome.reason, "dim"), "", ""]
        days = " to ".join(map(window.day, (outcome.first, outcome.last)))
        if max(map(abs, outcome.saving)) < CENT:
            return [days, "nothing yet", ""]
        return [days, money(outcome.saving.middle), spread(outcome.saving)]

    rows = [[setting(name, each.value), *figures(each)] for name, each in audit.in_force.items()]
    return Table(["In force", "Dates", "Saved, net", "Range"], rows, (2, 3))


def calibration(audit: Findings) -> str:
    if audit.calibration.is_own:
        return f"What a compaction keeps is taken from your own {audit.calibration.compactions:,}."
    return "What a compaction costs is taken from public transcripts, for yours have too few."
