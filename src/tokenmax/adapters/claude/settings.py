"""What is in force in Claude Code."""

import math
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenmax.recipes import settings
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.settings import Cache, Found, IdleCompaction, Layer, Limit, dig
from tokenmax.system.host import Host

MANAGED_FOLDERS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}
ALIASES = {"opus": "claude-opus-5-6", "sonnet": "claude-sonnet-5-6", "haiku": "claude-haiku-5-5"}
SHORT_WINDOW, USUAL_WINDOW, LONG_WINDOW, LEAST_WINDOW = 200_000, 400_000, 1_000_000, 100_000
ROOM_FOR_REPLY, ROOM_FOR_SUMMARY = 20_000, 13_000
IDLE_TOKENS, LEAST_IDLE_TOKENS = 200_000, 100_000
LIFETIMES = {"5m": 300, "1h": 3600}
NO_INSTRUCTIONS_OR_HOOKS = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")


def own_state(host: Host) -> Path:
    folder = config_root("claude", host) if host.env.get("CLAUDE_CONFIG_DIR") else host.home
    return folder / ".claude.json"


def generation(model: str) -> tuple[int, int]:
    found = re.search(r"-(\d)(?:[-.](\d)(?!\d))?", model)
    return (int(found[1]), int(found[2] or 0)) if found else (9, 9)


class Settings(settings.Settings):
    def files(self) -> Iterator[Layer]:
        managed = Path(MANAGED_FOLDERS.get(self.host.platform, "/etc/claude-code"))
        for path in sorted(managed.glob("managed-settings.d/*.json"), reverse=True):
            yield Layer("managed", path)
        yield Layer("managed", managed / "managed-settings.json")
        yield Layer("local", self.host.cwd / ".claude/settings.local.json")
        yield Layer("project", self.host.cwd / ".claude/settings.json")
        yield Layer("user", config_root("claude", self.host) / "settings.json")

    def variable(self, name: str) -> Found | None:
        """A file's `env` outranks the environment, and can empty a variable of it."""
        found = self.value("env", name) or super().variable(name)
        return found if found and found.value != "" else None

    def switch(self, *names: str) -> Found | None:
        """The first of these variables that is on."""
        found = filter(None, map(self.variable, names))
        on = ("1", "true", "yes", "on")
        return next((it for it in found if str(it.value).strip().lower() in on), None)

    def model(self) -> str:
        found = self.variable("ANTHROPIC_MODEL") or self.value("model")
        return self._resolved(str(found.value) if found else "opus")

    def compaction(self, model: str = "") -> Limit:
        if off := self._compaction_off():
            return Limit(math.inf, off)
        own = self.model()
        model = own if not model or _plain(model) == _plain(own) else self._resolved(model)
        return Limit(*self._threshold(model), larger=self._threshold(f"{model}[1m]")[0])

    def cache(self, model: str = "") -> Cache:
        model = self._resolved(model or self.model())
        offered, doubt = list(LIFETIMES), ""
        is_bedrock = self.switch("CLAUDE_CODE_USE_BEDROCK") or "anthropic.claude" in model
        if "claude" not in model:
            doubt = f"{model} may have no cache of an hour"
        elif is_bedrock and generation(model) < (4, 5):
            offered = ["5m"]
        if chosen := self._lifetime(model):
            return Cache(LIFETIMES.get(chosen.value, 0), chosen, offered, doubt)
        return Cache(300, None, offered, doubt)

    def idle_compaction(self) -> IdleCompaction:
        least = self._number("CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS")
        tokens = max(int(least.value), LEAST_IDLE_TOKENS) if least else IDLE_TOKENS
        off = self._compaction_off() or self._off("idleCompaction")
        return IdleCompaction(not off, tokens, off or least)

    def hooks_off(self) -> list[Found]:
        found = [self.value("disableAllHooks"), *map(self.switch, NO_INSTRUCTIONS_OR_HOOKS)]
        for key in ("allowManagedHooksOnly", "strictPluginOnlyCustomization"):
            for it in [it for it in self.values(key) if it.scope == "managed"][:1]:
                found += [it] * (it.value is True or "hooks" in str(it.value))
        return [it for it in found if it and it.value]

    def recorded_release(self) -> str | None:
        from tokenmax.history.releases import newest_release

        return newest_release(self.agent, self.host, "version")

    def _resolved(self, model: str) -> str:
        name, bracket, rest = model.strip().partition("[")
        if (alias := {"default": "opus", "opusplan": "sonnet"}.get(name, name.lower())) in ALIASES:
            moved = self.variable(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL")
            name = str(moved.value) if moved else ALIASES[alias]
        return name + bracket + rest

    def _threshold(self, model: str) -> tuple[int, Found | None]:
        small = self.switch("CLAUDE_CODE_DISABLE_1M_CONTEXT")
        is_new = generation(model) >= (4, 7)
        most = LONG_WINDOW if (is_new or "[1m]" in model.lower()) and not small else SHORT_WINDOW
        chosen = self._window(model)
        window = min(chosen.value if chosen else USUAL_WINDOW if is_new else most, most)
        usable = window - ROOM_FOR_REPLY
        percent = self._number("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
        if percent and (share := int(usable * percent.value / 100)) < usable - ROOM_FOR_SUMMARY:
            return share, percent
        return usable - ROOM_FOR_SUMMARY, chosen if chosen and chosen.value <= most else small

    def _window(self, model: str) -> Found | None:
        found = (
            self._number("CLAUDE_CODE_AUTO_COMPACT_WINDOW"),
            self.value("modelSettings", _plain(model), "autoCompactWindow"),
            self.value("autoCompactWindow"),
        )
        numbers = (it for it in found if it and isinstance(it.value, int | float))
        return next((it for it in numbers if it.value >= LEAST_WINDOW), None)

    def _lifetime(self, model: str) -> Found | None:
        family = next((name for name in ALIASES if name in model), "").upper()
        if off := self.switch("DISABLE_PROMPT_CACHING", f"DISABLE_PROMPT_CACHING_{family}"):
            return off._replace(value="off")
        if short := self.switch("FORCE_PROMPT_CACHING_5M"):
            return short._replace(value="5m")
        for found in (self.variable("CLAUDE_CODE_PROMPT_CACHE_TTL"), self.value("promptCacheTtl")):
            if found and str(found.value) in LIFETIMES:
                return found
        on_bedrock = ["ENABLE_PROMPT_CACHING_1H_BEDROCK"] * bool(
            self.switch("CLAUDE_CODE_USE_BEDROCK")
        )
        hour = self.switch("ENABLE_PROMPT_CACHING_1H", *on_bedrock)
        return hour and hour._replace(value="1h")

    def _compaction_off(self) -> Found | None:
        off = self.switch("DISABLE_COMPACT", "DISABLE_AUTO_COMPACT")
        return off or self._off("autoCompactEnabled")

    def _off(self, key: str) -> Found | None:
        found = self.value(key) or self._remembered(key)
        return found if found and found.value is False else None

    def _number(self, name: str) -> Found | None:
        found = self.variable(name)
        digits = found and re.match(r"\s*(\d{1,12}(\.\d+)?)", str(found.value))
        number = float(digits[1]) if digits else 0
        return found._replace(value=number) if found and number else None

    def _remembered(self, *key: str) -> Found | None:
        """From .claude.json, which can have megabytes, so it is parsed only if it has the key."""
        path = own_state(self.host)
        has_key = f'"{key[0]}"'.encode() in self._state
        value: Any = dig(self.document(Layer("user", path)), *key) if has_key else None
        return None if value is None else Found(value, ".".join(key), "user", path)

    @cached_property
    def _state(self) -> bytes:
        return self.view.read(own_state(self.host)) or b""


def _plain(model: str) -> str:
    """Without a provider's prefix, a date or `[1m]`."""
    found = re.search(r"claude(-[a-z]+|-\d(?!\d))+", model.lower())
    return found[0] if found else model.partition("[")[0]
