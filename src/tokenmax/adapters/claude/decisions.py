"""The steps by which a user changes Claude Code's model, effort, servers, plugins and hooks."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tokenmax.adapters.claude.install import PROJECT_FILES
from tokenmax.adapters.claude.settings import ALIASES, generation, own_state
from tokenmax.audit import decisions
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.settings import Found, dig

NEW_TOKENIZER, MEDIUM_EFFORT = (4, 7), (5, 5)  # The first generations with each.


class Steps(decisions.Steps):
    def successor(self, model: str) -> str | None:
        return next((new for line, new in ALIASES.items() if f"-{line}" in model), None)

    def recount(self, model: str) -> float:
        return 4 / 3 if generation(model) < NEW_TOKENIZER else 1

    def chosen_model(self) -> Found | None:
        found = self.settings.variable("ANTHROPIC_MODEL") or self.settings.value("model")
        line = str(found.value).partition("[")[0].upper() if found else "OPUS"
        return self.settings.variable(f"ANTHROPIC_DEFAULT_{line}_MODEL") or found

    def use_model(self, model: str) -> str:
        return f"Update Claude Code, and run `/model {model}` in it."

    def default_effort(self, model: str) -> str:
        if "opus" in model and generation(model) == (4, 7):
            return "xhigh"
        first = (5, 2) if re.search("fable|mythos", model) else MEDIUM_EFFORT
        return "medium" if generation(model) >= first else "high"

    def chosen_effort(self, model: str) -> Found | None:
        """The newest models ignore the plain key in the user's own file."""
        settings, is_new = self.settings, self.default_effort(model) == "medium"
        plain = (it for it in settings.values("effortLevel") if not (is_new and it.scope == "user"))
        return (
            settings.variable("CLAUDE_CODE_EFFORT_LEVEL")
            or settings.value("modelSettings", model, "effortLevel")
            or next(plain, None)
        )

    def use_effort(self, level: str) -> str:
        return f"Run `/effort {level}` in Claude Code, and start it without --effort."

    def instruction_files(self) -> Iterator[Path]:
        host = self.settings.host
        root = config_root("claude", host)
        own = [up / name for up in (host.cwd, *host.cwd.parents) for name in PROJECT_FILES]
        own = [path for path in own if path != root / "CLAUDE.md" and os.path.exists(path)]
        yield from (root / "CLAUDE.md", *(own or [host.cwd / "AGENTS.md"]))
        for folder in (root, host.cwd / ".claude"):
            for rule in sorted(folder.glob("rules/*.md")):
                # A rule for some paths is loaded only with one of them.
                if not re.match(
                    rb"(?s).{0,3}---.{0,999}?\npaths:", self.settings.view.read(rule) or b""
                ):
                    yield rule

    def drop_server(self, name: str) -> str:
        """A transcript has the name with `_` for each odd character."""
        view, here = self.settings.view, self.settings.host.cwd
        state = view.setting(own_state(view.host))
        for holder in (dig(state, "projects", str(here)), view.setting(here / ".mcp.json"), state):
            servers = dig(holder, "mcpServers")
            for real in servers if isinstance(servers, dict) else ():
                if re.sub(r"[^\w-]", "_", real) == name:
                    return f'Add {{"serverName": "{real}"}} to deniedMcpServers in {self.own_file}.'
        return f'Add "mcp__{name}" to permissions.deny in {self.own_file}.'

    def plugin_of(self, name: str) -> str:
        found = re.match(r"plugin_([^\W_][a-zA-Z0-9-]*)_|(\w[\w.-]*):", name)
        return found[1] or found[2] if found else ""

    def drop_plugin(self, name: str) -> str:
        """Commands in a folder of the user's have such names too."""
        folders = (layer.path.with_name("commands") / name for layer in self.settings.layers)
        is_off = any(
            key.partition("@")[0] == name and not is_on
            for found in self.settings.values("enabledPlugins")[:1]
            if isinstance(found.value, dict)
            for key, is_on in found.value.items()
        )
        is_left = is_off or any(map(os.path.exists, folders))
        return "" if is_left else f"Run `claude plugin disable {name}`."

    def drop_hook(self, event: str) -> str:
        """Our own hooks add nothing."""
        for found in self.settings.values("hooks", event):
            groups = found.value if isinstance(found.value, list) else []
            if any("tokenmax" not in str(group) for group in groups):
                return f"Remove or quieten what prints it: hooks.{event} in {found.path}."
        return (
            f"Run `/hooks` in Claude Code to find the {event} hook that prints it, and remove it."
        )
