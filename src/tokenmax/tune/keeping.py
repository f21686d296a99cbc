"""What `tune` says when nothing of ours would keep the counts until the user is back."""

from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.state.slots import find_part
from tokenmax.history.locate import store_of
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.recipe import recipe

STATUS_LINE, MOD = "status-line", "mod"


def next_step(plan: Plan) -> tuple[str, str] | None:
    """A command, and what it is for."""
    deleting = [it for it in plan.sites if (store := store_of(it)) and not store.KEEPS_ALL]
    unwatched = [agent for agent in deleting if not _runs_daily(plan, agent)]
    for agent in unwatched:
        if STATUS_LINE in levers_of(agent):
            return f"tokenmax tune {agent} --set {STATUS_LINE}", (
                f"adds a status line, which also keeps your counts when {recipe(agent).title} "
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
    return any(part and (part.runs or part.id == MOD) for part in parts)
