"""What is in force in Gemini CLI."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenmax.adapters.gemini.trust import trust
from tokenmax.recipes import settings
from tokenmax.recipes.settings import Found, Layer, Limit, dig

SYSTEM_FOLDERS = {
    "darwin": "/Library/Application Support/GeminiCli",
    "win32": "C:/ProgramData/gemini-cli",
}
WINDOW, GEMMA_WINDOW, USUAL_SHARE = 1_048_576, 256_000, 0.5
BASE_MODEL = "chat-base-3"


class Settings(settings.Settings):
    def files(self) -> Iterator[Layer]:
        system = self._moved("SETTINGS") or self._system_folder() / "settings.json"
        yield Layer("managed", system)
        # A project's own levers are judged as they will be once it is trusted.
        if self.view.scope == "project" or trust(self.view):
            yield Layer("project", self.view.settings_path("gemini", "project"))
        yield Layer("user", self.view.settings_path("gemini", "user"))
        yield Layer("defaults", self._moved("DEFAULTS") or system.parent / "system-defaults.json")

    def rule_files(self) -> Iterator[Layer]:
        yield from (Layer("managed", it) for it in self._system_folder().glob("policies/*.toml"))
        for scope, path in (it for it in self.layers if it.scope in ("user", "project")):
            for pattern in ("policies/*.toml", "extensions/*/policies/*.toml"):
                yield from (Layer(scope, it) for it in path.parent.glob(pattern))

    def model(self) -> str:
        found = self.variable("GEMINI_MODEL") or self.value("model", "name")
        return str(found.value) if found else "auto"

    def compaction(self, model: str = "") -> Limit:
        """It waits for the first prompt past that size."""
        window = GEMMA_WINDOW if (model or self.model()).startswith("gemma-4") else WINDOW
        found = self.value("model", "compressionThreshold")
        if found and type(found.value) in (int, float) and 0 < found.value <= 1:
            return Limit(int(window * found.value), found)
        return Limit(int(window * USUAL_SHARE))

    def hooks_off(self) -> list[Found]:
        found = self.value("hooksConfig", "enabled")
        return [it for it in (self.container(), found and found.value is False and found) if it]

    def container(self) -> Found | None:
        """What asks for the container sandbox, which has the user's settings but no hooks."""
        found = self.variable("GEMINI_SANDBOX") or self.value("tools", "sandbox")
        value = found and found.value
        if isinstance(value, dict):
            value = value.get("enabled") and value.get("command", True)
        kind = str(value).strip().lower()
        is_chosen_for_us = kind in ("true", "1") and self.host.platform != "darwin"
        return found if is_chosen_for_us or kind in ("docker", "podman", "runsc", "lxc") else None

    def rival(self, lever: str) -> Found | None:
        """An override that names a model outranks ours, which names the alias that it extends."""
        if lever != "effort":
            return None
        chosen, lists = self.model(), self.values("modelConfigs", "customOverrides")
        for found in (*lists[:1], *self.values("modelConfigs", "overrides")[:1]):
            for model, level in reversed(_thinking_levels(found.value).items()):
                # Unless the user has chosen one, any model may get a prompt.
                is_used = model == chosen or not chosen.startswith("gemini-")
                if is_used and model.startswith("gemini-3"):
                    return found._replace(value=level, name=f"the override for {model}")
        # One file's list replaces another's.
        levels = [_thinking_levels(found.value).get(BASE_MODEL) for found in lists]
        return lists[0]._replace(value=levels[0] or "high") if any(levels) else None

    def _system_folder(self) -> Path:
        return Path(SYSTEM_FOLDERS.get(self.host.platform, "/etc/gemini-cli"))

    def _moved(self, name: str) -> Path | None:
        found = self.variable(f"GEMINI_CLI_SYSTEM_{name}_PATH")
        return self.host.cwd / found.value if found else None


def _thinking_levels(overrides: Any) -> dict[str, str]:
    """By model, of the overrides that ask for nothing but the model."""
    levels = {}
    for override in overrides if isinstance(overrides, list) else ():
        model = dig(override, "match", "model")
        thinking = dig(override, "modelConfig", "generateContentConfig", "thinkingConfig")
        if model and (level := dig(thinking, "thinkingLevel")) and len(override["match"]) == 1:
            levels[str(model)] = str(level).lower()
    return levels
