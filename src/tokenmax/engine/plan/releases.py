"""Whether the agent's releases on this machine take a lever's part."""

from functools import cached_property

from tokenmax.engine.plan.invocation import command_line
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.notes import Background, Note
from tokenmax.recipes.probes import agent_version, is_below
from tokenmax.recipes.recipe import Part, recipe
from tokenmax.recipes.settings import settings_of
from tokenmax.recipes.visibility import View, other_releases
from tokenmax.system.host import Host


class Releases:
    """Asking can start the agent or search its history, so each answer waits until it is needed."""

    def __init__(self, host: Host, agent: str, scope: str = "user") -> None:
        self.host, self.agent, self.scope = host, agent, scope

    @cached_property
    def own(self) -> str | None:
        return settings_of(self.agent, self.host).release()

    @cached_property
    def on_path(self) -> str | None:
        return agent_version(self.host, self.agent)

    @cached_property
    def others(self) -> dict[str, str]:
        return other_releases(self.agent, View(self.host, self.scope))

    def is_past(self, part: Part) -> bool:
        """Whether the part is for earlier releases than the one in use, or that one is unknown."""
        return bool(part.before) and not (self.own and is_below(self.own, part.before))

    def obstacle(self, part: Part, *, is_meant: bool) -> tuple[bool, str]:
        """Whether to leave the part out, and what to say. `is_meant`: the user named its lever."""
        title, lever = recipe(self.agent).title, levers_of(self.agent)[part.lever]
        name = ".".join(part.key) or part.id
        again = command_line("tune", f"{self.agent} --set {lever.name}", self.scope)
        if older := self._older(part):
            if any(other.before for other in lever.sets):
                return True, ""  # the lever has other parts for that release
            if part.template and lever.main:
                return True, ""  # its setting speaks for the lever's files
            if lever.features and not part.fatal:
                return True, Background(f"{lever.name} leaves out what {title} {older} lacks.")
            return True, (
                f"{title} {older} {'would not start with' if part.fatal else 'ignores'} {name}, so "
                f"{lever.name} leaves that out. Update to {part.since} or later, then run {again}."
            )
        if not part.fatal or self.own:
            return False, ""
        doubt = f"{title}'s release is unknown, and before {part.since} it won't start with {name}"
        if is_meant:
            unset = command_line("tune", f"{self.agent} --unset {lever.name}", self.scope)
            return False, Note(f"{doubt}. {unset} takes it back.")
        return True, Note(f"{doubt}, so {lever.name} leaves that out. {again} sets it anyway.")

    def _older(self, part: Part) -> str | None:
        """For a harmless key an old transcript is no evidence: agents update themselves."""
        own = self.own if part.fatal else self.on_path
        in_use = {own: own} if own else {}
        if part.fatal or not own:
            in_use |= {f"{release} in {where}": release for where, release in self.others.items()}
        return next((who for who, it in in_use.items() if is_below(it, part.since)), None)


def left_out(host: Host, agent: str) -> dict[str, str]:
    """The ids of the parts that a plain `tune` would not write for the user, each with why."""
    releases = Releases(host, agent)
    parts = (part for lever in levers_of(agent).values() for part in lever.parts())
    answers = {part.id: releases.obstacle(part, is_meant=False) for part in parts if part.since}
    return {part_id: str(why) for part_id, (is_out, why) in answers.items() if is_out and why}
