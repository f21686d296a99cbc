"""What to expect after an install or a tune, and what would keep the counts until then."""

from tokenmax.engine.plan.changes import Action, Plan
from tokenmax.engine.plan.invocation import CliCall
from tokenmax.engine.state.slots import find_part
from tokenmax.history.locate import store_of
from tokenmax.recipes.recipe import recipe

STARTS = "It starts with the next session."


def outlook(call: CliCall, plan: Plan, *, is_advised: bool) -> str:
    """`is_advised`: an install has set the audit's levers too."""
    is_tuned = call.verb.levers_only and any(step.action is Action.ADD for step in plan.steps)
    if (is_tuned and not plan.is_empty) or (is_advised and call.verb.adds and plan.sites):
        # No audit can price some of the levers that only --set gives.
        return STARTS + " In a few weeks, `tokenmax audit` shows the saving." * (not call.insists)
    if call.verb.adds and plan.sites:
        return "Next: `tokenmax audit` shows where your money goes, and what would save it."
    return ""


def next_step(call: CliCall, plan: Plan) -> tuple[str, str] | None:
    """After a tuning, a command that keeps the counts if nothing of ours would, and why."""
    sets = any(it is not None for values in call.levers.values() for it in values.values())
    if not (sets or (call.verb.levers_only and not call.insists)):
        return None
    deleting = [it for it in plan.sites if (store := store_of(it)) and not store.KEEPS_ALL]
    unwatched = [agent for agent in deleting if not _runs_daily(plan, agent)]
    for agent in unwatched:
        if line := next((it for it in recipe(agent).all_parts if it.kind == "command"), None):
            return f"tokenmax tune {agent} --set {line.lever}", (
                f"adds a {line.id}, which also keeps your counts when {recipe(agent).title} "
                "deletes old transcripts."
            )
    for agent in unwatched:
        if plan.installed[agent].levers:
            reason = f"every few weeks keeps your counts: {recipe(agent).title} deletes old chats."
            return "tokenmax bench", reason
    return None


def _runs_daily(plan: Plan, agent: str) -> bool:
    parts = (
        find_part(agent, site.scope, name)
        for site, installation in plan.after.installations.items()
        if site.agent == agent
        for name in installation.records
    )
    return any(part and (part.runs or part.keeps_counts) for part in parts)
