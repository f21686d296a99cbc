"""What is in force in Claude Code."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenmax.adapters.claude import mod
from tokenmax.recipes import settings
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.settings import Cache, Found, IdleCompaction, Layer, Limit, dig
from tokenmax.system import git
from tokenmax.system.host import Host

MANAGED_FOLDERS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}
ALIASES = {
    "opus": "claude-opus-5-6",
    "sonnet": "claude-sonnet-5-6",
    "haiku": "claude-haiku-5-5",
    "fable": "claude-fable-5-2",
}
OTHER_ALIASES = {"default": "opus", "best": "opus", "opusplan": "sonnet"}
LONG_MODELS = re.compile(
    r"claude-(opus-4-[78]|(opus|sonnet)-5(-[56])?|haiku-5-5|(fable|mythos)-5(-[12])?)"
)
SHORT_WINDOW, USUAL_WINDOW, LONG_WINDOW, LEAST_WINDOW = 200_000, 400_000, 1_000_000, 100_000
ROOM_FOR_REPLY, ROOM_FOR_SUMMARY = 20_000, 13_000
IDLE_TOKENS, LEAST_IDLE_TOKENS = 200_000, 100_000
IDLE_LEAST = "CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS"
LIFETIMES = {"5m": 300, "1h": 3600}
OWN_API = re.compile(r"https://api\.anthropic\.com(/|$)")
WINDOW, EFFORT, BEDROCK = "autoCompactWindow", "maxEffortLevel", "CLAUDE_CODE_USE_BEDROCK"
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
        # From a subfolder it reads the checkout's personal file, but not the shared one.
        for folder in filter(None, (git.top(self.host.cwd), self.host.cwd)):
            yield Layer("local", folder / ".claude/settings.local.json")
        yield Layer("project", self.host.cwd / ".claude/settings.json")
        yield Layer("user", config_root("claude", self.host) / "settings.json")

    def variable(self, name: str) -> Found | None:
        """A file's `env` outranks the environment, and can empty a variable of it."""
        found = self.value("env", name) or self._remembered("env", name) or super().variable(name)
        return found if found and found.value != "" else None

    def switch(self, *names: str) -> Found | None:
        """The first of these variables that is on."""
        found = filter(None, map(self.variable, names))
        on = ("1", "true", "yes", "on")
        return next((it for it in found if str(it.value).strip().lower() in on), None)

    def model(self) -> str:
        return self.resolved(self.named_model() or "default")

    def compaction(self, model: str = "") -> Limit:
        if off := self._compaction_off():
            return Limit(math.inf, off)
        # A transcript leaves out the `[1m]` of the model that the settings name.
        own = self.model()
        model = own if not model or _plain(model) == _plain(own) else self.resolved(model)
        return self._limit(model)._replace(larger=self._limit(f"{model}[1m]").tokens)

    def running_compaction(self, model: str, size: int | None) -> float | None:
        """For a conversation whose model is known to hold `size`. None if never, or in doubt."""
        limit = self.compaction(model)
        tokens = limit.larger if size and size > SHORT_WINDOW else limit.tokens
        if not tokens or tokens == math.inf or (limit.doubt and not (limit.chosen and size)):
            return None
        return (
            min(tokens, size - ROOM_FOR_REPLY - ROOM_FOR_SUMMARY)
            if size and tokens > size
            else tokens
        )

    def cache(self, model: str) -> Cache:
        model = self.resolved(model or self.model())
        offered, doubt = list(LIFETIMES), ""
        if "claude" not in model.lower():
            doubt = f"{model} may have no cache of an hour"
        elif generation(model) < (4, 5) and (self.switch(BEDROCK) or "anthropic.claude" in model):
            offered = ["5m"]
        elif (url := self.variable("ANTHROPIC_BASE_URL")) and not OWN_API.match(str(url.value)):
            doubt = "your gateway may have no cache of an hour"
        chosen = self._lifetime(model)
        lifetime = chosen.value if chosen else "1h" if self._is_subscriber() else "5m"
        return Cache(LIFETIMES.get(lifetime, 0), chosen, offered, doubt)

    def idle_compaction(self) -> IdleCompaction:
        least = self._number(IDLE_LEAST)
        tokens = max(int(least.value), LEAST_IDLE_TOKENS) if least else IDLE_TOKENS
        off = self._compaction_off() or self._off("idleCompaction")
        return IdleCompaction(not off, tokens, off or least)

    def hooks_off(self) -> list[Found]:
        found = [self.value("disableAllHooks"), *map(self.switch, NO_INSTRUCTIONS_OR_HOOKS)]
        for key in ("allowManagedHooksOnly", "strictPluginOnlyCustomization"):
            for it in [it for it in self.values(key) if it.scope == "managed"][:1]:
                found += [it] * (it.value is True or "hooks" in str(it.value))
        return [it for it in found if it and it.value]

    def stopped(self, lever: str) -> str:
        if lever not in mod.LEVERS:
            return ""
        return mod.stopped(self, lever, self.switch("DISABLE_COMPACT"))

    def lacks_files(self, lever: str) -> bool:
        return lever in mod.LEVERS and mod.is_missing(self, lever)

    def rival(self, lever: str) -> Found | None:
        match lever:
            case "compact-at":
                return self._compaction_rival()
            case "cache-ttl":
                return self._lifetime(self.model())
            case "status-line":
                return self._status_line_rival()
            case "effort":
                return self.value(EFFORT) or self.variable("CLAUDE_CODE_EFFORT_LEVEL")
        return None

    def displacing(self, key: Sequence[str], value: Any) -> Found | None:
        if key[-1] == IDLE_LEAST and not (idle := self.idle_compaction()).is_on:
            return idle.chosen
        if list(key) != [EFFORT]:
            return None
        own = (it for it in self._by_model(EFFORT) if it.scope == self.view.scope)
        return next((it for it in own if self._may_be_in_use(it.model) and it.value != value), None)

    def named_model(self) -> str:
        found = self.variable("ANTHROPIC_MODEL") or self.value("model")
        return str(found.value) if found else ""

    def resolved(self, model: str) -> str:
        name, bracket, rest = model.strip().partition("[")
        if (alias := OTHER_ALIASES.get(name.lower(), name.lower())) in ALIASES:
            moved = self.variable(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL")
            name = str(moved.value) if moved else ALIASES[alias]
        return name + bracket + rest

    def _limit(self, model: str) -> Limit:
        most, usual, doubt = self._model_windows(model)
        chosen = self._chosen_window(model)
        cached = self._remembered("autoCompactWindowsCache", _plain(model))
        cached_window = cached and (dig(cached.value, "default") or cached.value)
        usual = cached_window if _is_window(cached_window) else usual
        if not (window := chosen.value if chosen and chosen.value != "auto" else usual):
            return Limit(None if doubt else most, chosen, doubt)  # until the provider refuses
        reply = self._number("CLAUDE_CODE_MAX_OUTPUT_TOKENS")
        usable = int(min(window, most) - min(reply.value if reply else math.inf, ROOM_FOR_REPLY))
        percent = self._percent()
        if percent and (share := int(usable * percent.value / 100)) < usable - ROOM_FOR_SUMMARY:
            return Limit(share, percent, doubt)
        return Limit(usable - ROOM_FOR_SUMMARY, chosen or percent, doubt)

    def _model_windows(self, model: str) -> tuple[int, int | None, str]:
        """What the model holds, the window that it gets unasked, and any doubt of the two."""
        name, is_short = _plain(model), self.switch("CLAUDE_CODE_DISABLE_1M_CONTEXT")
        most = SHORT_WINDOW if is_short else LONG_WINDOW
        if LONG_MODELS.fullmatch(name):
            return most, most if self._percent() else USUAL_WINDOW, ""
        if "[1m]" in model.lower() and not is_short:
            return most, None, ""
        if name.startswith("claude-") and generation(name) <= (4, 6):
            return SHORT_WINDOW, SHORT_WINDOW if generation(name) == (4, 6) else None, ""
        if told := self._number("CLAUDE_CODE_MAX_CONTEXT_TOKENS"):
            return int(told.value), int(told.value), ""
        waits = self.switch("CLAUDE_CODE_DISABLE_UNKNOWN_MODEL_WINDOW_ENFORCEMENT")
        doubt = f"the window of {model} is unknown"
        return most, None if waits or model.startswith("arn:") else most, doubt

    def _chosen_window(self, model: str) -> Found | None:
        if variable := self._number("CLAUDE_CODE_AUTO_COMPACT_WINDOW"):
            return variable._replace(value=max(int(variable.value), LEAST_WINDOW))
        return next((it for it in self._windows() if it.model in ("", _plain(model))), None)

    def _windows(self) -> list[Found]:
        found = self._by_model(WINDOW)
        return [it for it in found if _is_window(it.value) or (it.model and it.value == "auto")]

    def _by_model(self, key: str) -> Iterator[Found]:
        """The deciding one first. Within one file, a model's own value replaces the general one."""
        for layer in self.layers:
            models = dig(document := self.document(layer), "modelSettings")
            for name in models if isinstance(models, dict) else ():
                if (value := dig(models, name, key)) is not None:
                    model = _plain(self.resolved(name))
                    yield Found(value, f"modelSettings.{name}.{key}", *layer, model)
            if (value := dig(document, key)) is not None:
                yield Found(value, key, *layer)

    def _may_be_in_use(self, model: str) -> bool:
        """An alias moves with the release, and the default with the plan too."""
        named = self.named_model().partition("[")[0].lower()
        families = ["opus", "sonnet"] if named in ("", *OTHER_ALIASES) else {named} & set(ALIASES)
        return model == _plain(self.model()) or any(family in model for family in families)

    def _compaction_rival(self) -> Found | None:
        if off := self._compaction_off():
            return off._replace(value="off")
        found = self._percent()
        percent = found and found._replace(value=f"{found.value:g}%")
        if found and self.compaction().chosen == found:
            return percent
        own = (it.model for it in self._windows() if self._may_be_in_use(it.model))
        found = self._chosen_window(next(own, "") or self.model())
        if found and found.value != "auto":
            return found._replace(value=found.value - ROOM_FOR_REPLY - ROOM_FOR_SUMMARY)
        return found or percent

    def _status_line_rival(self) -> Found | None:
        """What keeps the agent from running a line of ours that one of its files has."""
        lines = self.values("statusLine", "command")
        is_ours = [" hook statusline" in str(it.value) for it in lines]
        if not any(is_ours):
            return None
        found = next(iter(self.hooks_off()), None) if is_ours[0] else lines[0]
        return found and found._replace(value="off")

    def _lifetime(self, model: str) -> Found | None:
        families = (name for name in ALIASES if _plain(self.resolved(name)) == _plain(model))
        own_switches = (f"DISABLE_PROMPT_CACHING_{name.upper()}" for name in families)
        if off := self.switch("DISABLE_PROMPT_CACHING", *own_switches):
            return off._replace(value="off")
        if short := self.switch("FORCE_PROMPT_CACHING_5M"):
            return short._replace(value="5m")
        for found in (self.variable("CLAUDE_CODE_PROMPT_CACHE_TTL"), self.value("promptCacheTtl")):
            if found and str(found.value) in LIFETIMES:
                return found
        hour = self.switch("ENABLE_PROMPT_CACHING_1H") or (
            self.switch(BEDROCK) and self.switch("ENABLE_PROMPT_CACHING_1H_BEDROCK")
        )
        return hour and hour._replace(value="1h")

    def _is_subscriber(self) -> bool:
        """A key or a cloud provider outranks the login."""
        keys = map(self.variable, ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
        cloud = self.switch(BEDROCK, "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
        if any(keys) or cloud or self.get("apiKeyHelper"):
            return False
        billing = self._remembered("oauthAccount", "billingType")
        has_plan = billing and "subscription" in str(billing.value)
        return bool(has_plan or self.variable("CLAUDE_CODE_OAUTH_TOKEN"))

    def _compaction_off(self) -> Found | None:
        off = self.switch("DISABLE_COMPACT", "DISABLE_AUTO_COMPACT")
        return off or self._off("autoCompactEnabled")

    def _percent(self) -> Found | None:
        found = self._number("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
        return found if found and found.value <= 100 else None

    def _off(self, key: str) -> Found | None:
        found = self.value(key) or self._remembered(key)
        return found if found and found.value is False else None

    def _number(self, name: str) -> Found | None:
        found = self.variable(name)
        text = re.sub(r"[,_\s]", "", str(found.value).lower()) if found else ""
        parts = re.match(r"(\d{1,12}(?:\.\d+)?(?:e\d)?)([km]?)", text)
        number = float(parts[1]) * {"": 1, "k": 1e3, "m": 1e6}[parts[2]] if parts else 0
        return found._replace(value=number) if found and number else None

    def _remembered(self, *key: str) -> Found | None:
        """From .claude.json, which can have megabytes, so it is parsed only if it has the key."""
        layer = Layer("user", own_state(self.host))
        if layer.scope not in self.scopes or key[0].encode() not in self._remembered_keys:
            return None
        value = dig(self.document(layer), *key)
        return None if value is None else Found(value, ".".join(key), *layer)

    @cached_property
    def _remembered_keys(self) -> set[bytes]:
        text = self.view.read(own_state(self.host)) or b""
        # As Claude Code writes it, the indentation tells its own keys from the nested ones.
        start = b'\n  "' if text.startswith(b'{\n  "') else b'"'
        return set(re.findall(start + rb'(\w+)"\s*:', text))


def _is_window(value: object) -> bool:
    return type(value) is int and value >= LEAST_WINDOW


def _plain(model: str) -> str:
    """Without a provider's prefix, a date or `[1m]`."""
    found = re.search(r"claude(-[a-z]+(?![a-z\d])|[-.]\d(?!\d))+", model.lower())
    return found[0].replace(".", "-") if found else model.partition("[")[0]
