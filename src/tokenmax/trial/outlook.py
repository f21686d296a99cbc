"""What a trial can cost before it starts, and where it stands afterwards."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from tokenmax.errors import UserError
from tokenmax.headless.launch import launcher
from tokenmax.history.pricing.prices import PriceList
from tokenmax.recipes.recipe import recipe
from tokenmax.report.formats import dollars, plural
from tokenmax.system.host import Host
from tokenmax.trial import pitfalls
from tokenmax.trial.plan import TrialPlan, spent
from tokenmax.trial.quirks import quirks
from tokenmax.trial.store import Run


class Outlook(NamedTuple):
    """`runs` are those still to make. `max_cost_usd` is None where nothing caps a run's cost."""

    runs: int
    max_cost_usd: float | None
    facts: list[tuple[str, str]]
    cost: str
    warnings: list[str]


class Summary(NamedTuple):
    """`runs` counts each planned run once, by its last attempt; the cost covers all attempts."""

    planned: int
    remaining: int
    runs: int
    valid: int
    passed: int
    cost_usd: float | None

    def failure(self, plan: TrialPlan) -> UserError | None:
        hint = f"See why in each run.log below {plan.choices.out / 'runs'}."
        none_valid = self.runs and not self.valid
        return UserError("No run is valid.", hint, code="no_valid_run") if none_valid else None

    def sentence(self, plan: TrialPlan) -> str:
        return (
            f"{plan.label}: {self.runs} of {self.planned} runs made, {self.valid} valid, "
            f"{self.passed} passed, {dollars(self.cost_usd)}"
            f"{' of play money' * plan.choices.rehearse}."
        )


def look_ahead(host: Host, plan: TrialPlan) -> Outlook:
    trial, budget, saved = plan.trial, plan.choices.budget, plan.saved_runs()
    plan.check_comparable(saved)
    runs = len(plan.remaining(saved))
    models = list(dict.fromkeys(order.model for order in plan.orders)) or [trial.model]
    supports = launcher(trial.agent).SUPPORTS
    most = None
    if plan.choices.rehearse or not runs or not plan.is_within_budget(saved):
        most, cost = 0.0, "nothing"
    elif "max_usd" in supports:
        most = runs * trial.max_usd
        if budget is not None:
            most = min(most, budget - spent(saved) + plan.choices.jobs * trial.max_usd)
        cost = f"at most {dollars(most)}, plus the request that takes a run over its cap"
    else:
        cost = "no cap" + ("; --budget limits the total" if budget is None else " on a run")
    caps = [
        plural(trial.max_turns, "turn") if "max_turns" in supports else "no cap on turns",
        dollars(trial.max_usd) if "max_usd" in supports else "no cap on money",
        f"{trial.max_minutes:g} min",
    ]
    facts = [
        ("Agent", f"{recipe(trial.agent).title} {plan.agent_version}, {', '.join(models)}"),
        ("Runs", _shape(plan, runs)),
        ("Caps", f"for each run: {', '.join(caps)}"),
        *([] if budget is None else [("Budget", dollars(budget))]),
    ]
    warnings = _price_warnings(host, plan, models) + (pitfalls.find(host, plan) if runs else [])
    return Outlook(runs, most, facts, cost, warnings)


def summarise(plan: TrialPlan) -> Summary:
    saved, slots = plan.saved_runs(), {order.slot for order in plan.orders}
    latest = {run.slot: run for run in saved}
    runs = [run for slot, run in latest.items() if slot in slots and run.stop != "interrupted"]
    is_priced = all(run.cost_usd is not None for run in saved if run.turns)
    return Summary(
        planned=len(slots),
        remaining=len(plan.remaining(saved)),
        runs=len(runs),
        valid=sum(run.valid for run in runs),
        passed=sum(run.valid and bool(run.passed) for run in runs),
        cost_usd=spent(saved) if is_priced else None,
    )


def next_steps(plan: TrialPlan, summary: Summary) -> Iterator[str]:
    sides = {run.is_control for run in plan.saved_runs()}
    lacking = [arm.name for arm in plan.trial.arms if arm.is_control not in sides]
    if summary.remaining and plan.choices.budget is not None:
        yield "To go on, repeat the command with a larger --budget."
    if summary.valid and lacking:
        yield f"There is nothing to compare yet: repeat the command with --arm {lacking[0]}."
    elif summary.valid:
        yield f"Next: tokenmax trial report {shlex.quote(str(plan.choices.out))}"


def run_line(plan: TrialPlan, run: Run, done: int) -> str:
    task_width = max(len(order.task.name) for order in plan.orders)
    arm_width = max(len(order.arm.name) for order in plan.orders)
    result = "invalid" if not run.valid else "passed" if run.passed else "failed"
    cells = [
        f"{done:>{len(str(len(plan.orders)))}}/{len(plan.orders)}",
        f"{run.task:{task_width}}  {run.arm:{arm_width}}  {result:7}",
        f"{dollars(run.cost_usd):>7}  {plural(run.turns, 'request'):>11}" if run.turns else "",
        f"{run.wall_seconds:3.0f} s",
        "" if run.stop == "finished" else run.stop.replace("_", " "),
        run.reason,
    ]
    return "  ".join(filter(None, cells))


def _shape(plan: TrialPlan, remaining: int) -> str:
    total, (part, parts) = len(plan.orders), plan.choices.shard
    tasks = len(set(plan.choices.tasks)) or len(plan.trial.tasks)
    arms = len(set(plan.choices.arms)) or len(plan.trial.arms)
    reps = plan.choices.reps or plan.trial.reps
    product = " × ".join([plural(tasks, "task"), plural(arms, "arm"), plural(reps, "repetition")])
    shard = f"shard {part}/{parts} of " if parts > 1 else ""
    return f"{f'{remaining:,} left of ' if remaining < total else ''}{total:,} ({shard}{product})"


def _price_warnings(host: Host, plan: TrialPlan, models: list[str]) -> list[str]:
    prices = PriceList(host, plan.choices.price_file).of(plan.trial.agent)
    unpriced = [name for name in models if not prices.schedule(name)]
    if quirks(plan.trial.agent).prices_itself:
        # Only a run that was cut off is priced here, so a file serves only an unknown model.
        if plan.choices.price_file and all(map(PriceList(host, None).schedule, models)):
            raise UserError(
                f"{recipe(plan.trial.agent).title} prices its own runs, so neither the costs nor "
                "a budget would follow --prices.",
                "Leave it out.",
            )
        unpriced = []
    if unpriced and plan.choices.budget is not None:
        raise UserError(
            f"{unpriced[0]} has no known price, so a budget cannot be kept.",
            "Name its price with --prices FILE.",
            code="unpriced",
        )
    warnings = [f"{name} has no known price; name one with --prices FILE." for name in unpriced]
    return warnings + prices.file_warnings
