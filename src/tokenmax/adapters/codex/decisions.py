"""The steps by which a user changes Codex's model, effort, servers and plugins."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tokenmax.adapters.codex.install import OVERRIDE
from tokenmax.adapters.codex.settings import CATALOGUE
from tokenmax.adapters.codex.trust import folders_from_root
from tokenmax.audit import decisions
from tokenmax.recipes.settings import Found

# Codex's own catalogue sends the users of these to Sol.
BEFORE_SOL = re.compile(r"gpt-5(\.[1-5])?(-codex)?|gpt-5\.6-terra")
NEWEST = {
    "astra": "gpt-6.3-astra",
    "sol": "gpt-6.2-sol",
    "terra": "gpt-6.1-terra",
    "luna": "gpt-6-luna",
}


class Steps(decisions.Steps):
    def successor(self, model: str) -> str | None:
        return NEWEST.get("sol" if BEFORE_SOL.fullmatch(model) else model.rpartition("-")[2])

    def chosen_model(self) -> Found | None:
        return self.settings.value("model")

    def use_model(self, model: str) -> str:
        if chosen := self.chosen_model():
            return decisions.setting(chosen, model)
        return f'Update Codex, and put model = "{model}" first in {self.own_file}.'

    def default_effort(self, model: str) -> str:
        return next((row[-1] for row in CATALOGUE if model.startswith(row[0])), "medium")

    def chosen_effort(self, model: str) -> Found | None:
        return self.settings.value("model_reasoning_effort")

    def use_effort(self, level: str) -> str:
        if self.chosen_effort(""):
            return f"Choose {level} with `/model` in Codex, and start it without -c or --profile."
        return f'Put model_reasoning_effort = "{level}" first in {self.own_file}.'

    def instruction_files(self) -> Iterator[Path]:
        for folder in (self.own_file.parent, *folders_from_root(self.settings.view)):
            yield folder / (OVERRIDE if os.path.exists(folder / OVERRIDE) else "AGENTS.md")

    def drop_server(self, name: str) -> str:
        if name == "codex_apps":
            return f"Set apps = false under [features] in {self.own_file}."
        return self._disable("mcp_servers", name) or (
            f"Set enabled = false under [mcp_servers.{name}] in {self.own_file}."
        )

    def plugin_of(self, name: str) -> str:
        return name.partition(":")[0] if ":" in name else ""

    def drop_plugin(self, name: str) -> str:
        return self._disable("plugins", name)

    def _disable(self, table: str, name: str) -> str:
        """A rollout has `_` for each odd character of a server's name, and no marketplace."""
        for found in self.settings.values(table):
            for key in found.value if isinstance(found.value, dict) else ():
                if name in (re.sub(r"\W", "_", key), key.partition("@")[0]):
                    return f'Set enabled = false under [{table}."{key}"] in {found.path}.'
        return ""
