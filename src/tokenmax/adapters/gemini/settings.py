"""What is in force in Gemini CLI."""

from collections.abc import Iterator
from pathlib import Path

from tokenmax.adapters.gemini.trust import trust
from tokenmax.recipes import settings
from tokenmax.recipes.settings import Found, Layer, Limit

SYSTEM_FOLDERS = {
    "darwin": "/Library/Application Support/GeminiCli",
    "win32": "C:/ProgramData/gemini-cli",
}
WINDOW, USUAL_SHARE = 1_048_576, 0.5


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
        found = self.value("model", "compressionThreshold")
        if found and type(found.value) in (int, float) and 0 <= found.value <= 1:
            return Limit(int(WINDOW * found.value), found)
        return Limit(int(WINDOW * USUAL_SHARE))

    def hooks_off(self) -> list[Found]:
        found = self.value("hooksConfig", "enabled")
        return [found] if found and found.value is False else []

    def _system_folder(self) -> Path:
        return Path(SYSTEM_FOLDERS.get(self.host.platform, "/etc/gemini-cli"))

    def _moved(self, name: str) -> Path | None:
        found = self.variable(f"GEMINI_CLI_SYSTEM_{name}_PATH")
        return self.host.cwd / found.value if found else None
