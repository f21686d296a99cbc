"""The levers that the audit recommends, for `tune` and `install --tune`. It is slow to import."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from tokenmax.audit.findings import Findings
from tokenmax.audit.report import build
from tokenmax.audit.show.wording import money, ranged
from tokenmax.engine.check.masks import without_addresses
from tokenmax.engine.plan import sites
from tokenmax.engine.plan.draft import Draft
from tokenmax.errors import UserError
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.window import Window
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.notes import Note
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.roots import is_present
from tokenmax.system.host import Host
from tokenmax.tune.choice import Values


class Advice(NamedTuple):
    findings: dict[str, Findings]
    values: Values
    scope: str

    @property
    def recommends(self) -> bool:
        return any(found.together.recommended for found in self.findings.values())

    def basis(self) -> Iterator[str]:
        if any(it.requests and it.together.recommended for it in self.findings.values()):
            yield (
                "Savings are inferred: your recent work replayed at list prices, beyond what the "
                "agent does now. Quality is not measured."
            )
        yield from self.left_out()

    def left_out(self) -> Iterator[Note]:
        """Why a lever that one might expect is not in the plan."""
        unset = (name for agent, name in self.savings() if name not in self.values[agent])
        for name in dict.fromkeys(unset):
            yield Note(f"In a {self.scope}, {name} is set only if you name it: --set {name}.")
        in_use = {agent: found for agent, found in self.findings.items() if found.requests}
        for agent, found in (in_use or self.findings).items():
            for name, offer in found.levers.items():
                if doubt := without_addresses(offer.doubt or ""):
                    yield Note(f"{name} on {recipe(agent).title} is {offer.verdict}. {doubt}")
        if self.findings and not self.recommends:
            yield Note(
                "The audit recommends no change. `tokenmax tune --list` has the other levers."
            )

    def savings(self) -> dict[tuple[str, str], str]:
        """Of each recommended lever, by agent and name."""
        return {
            (agent, name): f"About {ranged(offer.beyond)} of the {money(found.cost)} spent"
            if offer.beyond
            else offer.reason
            for agent, found in self.findings.items()
            for name, offer in found.levers.items()
            if offer.recommended
        }


def advised(
    host: Host,
    agents: Sequence[str],
    scope: str,
    since: float | None,
    mode: str | None,
    on_progress: Callable[[int, int], None],
) -> Advice:
    """By the audit's own report, so that the two cannot disagree."""
    if len(agents) == 1 and not levers_of(agents[0]):
        raise UserError(f"Levers are not supported for {agents[0]}.", code="not_supported")
    here = [agent for agent in agents if levers_of(agent) and is_present(agent, host)]
    window = Window(since, None, host.cwd if scope == "project" else None)
    advice = build(host, here, window, PriceList(host), {}, on_progress, mode=mode).agents
    draft = Draft(host)
    values = {agent: _recommended(draft, agent, scope, it) for agent, it in advice.items()}
    return Advice(advice, values, scope)


def _recommended(draft: Draft, agent: str, scope: str, advice: Findings) -> dict[str, Any]:
    values = {name: offer.value for name, offer in advice.levers.items() if offer.recommended}
    of_features = {name for name, lever in levers_of(agent).items() if lever.kind == "features"}
    if scope == "project":
        # One person's history does not show which features a team uses, nor warn the others.
        own = of_features | {name for name, lever in levers_of(agent).items() if lever.warning}
        return {name: value for name, value in values.items() if name not in own}
    # Asked for again, such a lever adapts to what the user has since begun to use.
    held = draft.installation(sites.locate(draft, agent, scope)).levers
    again = of_features | {name for name, lever in levers_of(agent).items() if lever.follows_use}
    return {name: held[name] for name in again.intersection(held)} | values
