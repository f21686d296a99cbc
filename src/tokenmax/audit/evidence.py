"""One agent's history and present settings: what the pricing of its levers goes by."""

import copy
import functools
import math
import os
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.audit.ledger import FIVE_MINUTES, Conversation, Ledger, join
from tokenmax.audit.prefix import Used
from tokenmax.audit.tariffs import Tariffs
from tokenmax.engine.plan import levers as installed
from tokenmax.engine.plan import sites
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.lever_values import configured_features
from tokenmax.engine.plan.releases import left_out
from tokenmax.errors import UserError
from tokenmax.history.columns import Columns
from tokenmax.history.events import Facts, Thread
from tokenmax.history.window import Window
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.settings import Settings, settings_of
from tokenmax.recipes.visibility import View
from tokenmax.system.host import Host


class Setup:
    """How the agent is set up today. Values are by the lever's name."""

    def __init__(self, host: Host, agent: str, folder: Path | None, mode: str | None) -> None:
        """`folder` is the one that the report covers, if not all. `mode` replaces that in force."""
        self.host, self.agent, self.warning, self.mode = host, agent, "", mode or "stable"
        self.levers = {name: lever for name, lever in levers_of(agent).items() if lever.saves}
        try:
            in_force = installed.in_force(host, agent)
            draft = Draft(host._replace(cwd=host.home))
            states = installed.lever_states_here(draft, agent, "user")
            self.mode = mode or _mode_in_force(draft, agent, folder)
        except UserError as error:
            in_force, states = [], {}
            self.warning = f"{error.message} The audit goes without your settings."
        # A setting without its files counts as none, so that `tune` brings them back.
        states = {name: it for name, it in states.items() if not it.lacks_files}
        # All that tokenmax has set, in any project too.
        self.in_force = [each for each in in_force if each.name in self.levers]
        covering = [
            each
            for each in sorted(self.in_force, key=lambda each: each.project is not None)
            if each.project is None or (folder and folder.is_relative_to(each.project))
        ]
        self.scope = "project" if any(each.project for each in covering) else "user"
        self.ours = {each.name: each.value for each in covering}
        # The user's; None where they deleted ours.
        self.own = {name: it.value for name, it in states.items() if it.state == "user"}
        self.overridden = {  # With why.
            name: it.stopped or f"{it.outranked_by} overrides it."
            for name, it in states.items()
            if it.stopped or it.outranked_by
        }
        # The features that the settings show in use, and those that they drop, whoever wrote that.
        self.configured = configured_features(host, agent) if self.levers else set()
        self.switched_off = installed.switched_off(host, agent)
        self.left_out = left_out(host, agent)  # Parts that this release does not take, with why.
        self._taken_out: Collection[str] = ()
        self._by_folder: dict[tuple[str, str], Settings] = {}
        self._by_files: dict[tuple[Any, ...], Settings] = {}
        self.everywhere = self.at(str(host.home), "user")
        # Asking may start the agent's program, which is slow.
        is_needed = any(part.since for lever in self.levers.values() for part in lever.sets)
        self.release = self.everywhere.release() if is_needed else None

    def at(self, folder: str, scope: str = "") -> Settings:
        """Folders with the same settings files share one object, and so its answers."""
        if (place := (folder, scope or self.scope)) not in self._by_folder:
            view = View(self.host.at(folder), place[1])
            settings = settings_of(self.agent, view)
            for name in self._taken_out:
                settings = settings.with_lever(name, None)
            files = (layer.path for layer in settings.layers if os.path.exists(layer.path))
            self._by_folder[place] = self._by_files.setdefault((view.scope, *files), settings)
        return self._by_folder[place]

    def untuned(self) -> "Setup":
        """As it would be without the levers that tokenmax has set."""
        other = copy.copy(self)
        other.ours, other.in_force, other.switched_off, other._taken_out = {}, [], set(), self.ours
        other._by_folder, other._by_files = {}, {}
        other.everywhere = other.at(str(self.host.home), "user")
        return other

    def fingerprint(self, history: Columns) -> str:
        """Of all that a replay of this history may ask. Settings hold secrets, so it is a hash."""
        folders = sorted({str(self.host.home), str(self.host.cwd), *history.tally("project")})
        models = ["", *sorted(history.tally("model"))]
        answers = {
            settings: (
                [settings.document(layer) for layer in settings.layers],
                [(settings.compaction(model), settings.cache(model)) for model in models],
                (settings.model(), settings.idle_compaction(), settings.hooks_off()),
                [settings.stopped(name) for name in self.levers],
            )
            for settings in dict.fromkeys(map(self.at, folders))
        }
        places = [list(answers).index(self.at(folder)) for folder in folders]
        features = sorted(self.configured), sorted(self.switched_off), self.left_out
        levers = self.levers, self.in_force, self.own, self.overridden, features, self.release
        whole = list(answers.values()), places, levers, self.mode
        return sha256(ascii(whole).encode()).hexdigest()

    def now(self, name: str) -> Any:
        return self.ours.get(name, self.own.get(name))

    def since(self, name: str) -> float:
        """When a lever was set for the user as a whole."""
        times = (each.since for each in self.in_force if each.name == name and not each.project)
        return min(times, default=math.inf)

    def meets(self, conversation: Conversation, name: str, value: Any) -> tuple[Any, bool]:
        """The value that it would get if this one were set, and whether it began under that.

        A project's own value outranks the user's.
        """
        held = [
            each
            for each in self.in_force
            if each.name == name
            and (not each.project or Path(conversation.folder).is_relative_to(each.project))
        ]
        if not (ours := max(held, key=lambda each: bool(each.project), default=None)):
            return value, False
        value = ours.value if ours.project and self.scope == "user" else value
        return value, value == ours.value and conversation.start >= ours.since


def _mode_in_force(draft: Draft, agent: str, folder: Path | None) -> str:
    """That of the project around the folder, if tokenmax is installed there; else the user's."""
    modes = {
        site.root: installation.mode
        for site, installation in draft.installations.items()
        if site[:2] == (agent, "project") and installation.active
    }
    own = (modes[each] for each in ((folder, *folder.parents) if folder else ()) if each in modes)
    return next(own, None) or draft.installation(sites.locate(draft, agent, "user")).mode


class Evidence(NamedTuple):
    facts: Facts
    setup: Setup
    window: Window
    history: Columns  # All the requests, whatever the window,
    threads: list[Thread]  # and all the threads that remain.
    used: Used  # In any of them.
    tariffs: Tariffs

    def ledger_of(self, requests: Columns) -> Ledger:
        cache = self.setup.everywhere.cache

        def usual_seconds(model: str) -> int:
            """Where there is a choice of lifetimes, the counters show it."""
            return FIVE_MINUTES if (answer := cache(model)).offered else answer.seconds

        return join(requests, self.threads, self.tariffs, functools.cache(usual_seconds))


class LeverPeriod(NamedTuple):
    """The time since `tune` set a lever."""

    evidence: Evidence
    lever: installed.InForce
    ledger: Ledger
    begun_since: float

    @property
    def earlier(self) -> Columns:
        return self.evidence.history.between(0, self.lever.since)

    @property
    def conversations(self) -> list[Conversation]:
        """Those that the lever has acted on."""
        return [each for each in self.ledger.conversations if each.start >= self.begun_since]

    def settings(self, conversation: Conversation) -> Settings:
        """With the scope that holds the lever."""
        if project := self.lever.project:
            return self.evidence.setup.at(str(project), "project")
        return self.evidence.setup.at(conversation.folder, "user")
