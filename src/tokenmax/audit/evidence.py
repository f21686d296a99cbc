"""One agent's history and present settings: what the pricing of its levers goes by."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.audit.assumptions import Calibration
from tokenmax.audit.ledger import Ledger
from tokenmax.audit.prefix import Used
from tokenmax.audit.tariffs import Tariffs
from tokenmax.engine.plan import levers as installed
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.lever_values import configured_features
from tokenmax.engine.plan.releases import left_out
from tokenmax.errors import UserError
from tokenmax.history.columns import Columns
from tokenmax.history.events import Facts, Thread
from tokenmax.recipes.levers import Lever, levers_of
from tokenmax.system.host import Host


class Settings(NamedTuple):
    """Values are by the lever's name."""

    in_force: list[installed.InForce]  # All that tokenmax has set, in any project too.
    ours: dict[str, Any]  # Of those, the ones that hold for all that the report covers.
    own: dict[str, Any]  # The user's; None where they deleted ours.
    outranked: dict[str, str]  # Ours that have no effect, with what overrides each.
    configured: set[str]  # The features that the user's settings show to be in use.
    switched_off: set[str]  # Those that they drop, whoever wrote that.
    warning: str = ""
    left_out: Mapping[str, str] = {}  # Parts that this release does not take, each with why.

    @classmethod
    def of(cls, host: Host, agent: str, folder: Path | None) -> "Settings":
        try:
            in_force = installed.in_force(host, agent)
            states = installed.standings_here(Draft(host._replace(cwd=host.home)), agent, "user")
        except UserError as error:
            warning = f"{error.message} The audit goes without your settings."
            return cls([], {}, {}, {}, set(), set(), warning)
        in_force = [lever for lever in in_force if levers_of(agent)[lever.name].saves]
        ours = {
            lever.name: lever.value
            for lever in sorted(in_force, key=lambda lever: lever.project is not None)
            if lever.project is None or (folder and folder.is_relative_to(lever.project))
        }
        own = {name: it.value for name, it in states.items() if it.state == "user"}
        outranked = {name: it.outranked_by for name, it in states.items() if it.outranked_by}
        features = configured_features(host, agent), installed.switched_off(host, agent)
        return cls(in_force, ours, own, outranked, *features, left_out=left_out(host, agent))

    def now(self, name: str) -> Any:
        return self.ours.get(name, self.own.get(name))

    def since(self, name: str) -> float:
        """When a lever was set for the user as a whole."""
        times = (each.since for each in self.in_force if each.name == name and not each.project)
        return min(times, default=math.inf)


class Evidence(NamedTuple):
    facts: Facts
    levers: Mapping[str, Lever]
    settings: Settings
    threads: list[Thread]  # All that remain, whatever the window.
    used: Used  # In any of them.
    tariffs: Tariffs
    calibration: Calibration


class Period(NamedTuple):
    """The time since `tune` set a lever."""

    evidence: Evidence
    lever: installed.InForce
    ledger: Ledger
    earlier: Columns  # The requests before it.
