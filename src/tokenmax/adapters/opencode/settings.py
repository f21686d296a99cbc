"""What is in force in OpenCode. A model is named `provider/model`."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from tokenmax.adapters.opencode import catalogue
from tokenmax.adapters.opencode.compaction import MOST_OUTPUT, Threshold
from tokenmax.edits.base import Unsafe, encode
from tokenmax.edits.json_entry import open_document
from tokenmax.recipes import settings
from tokenmax.recipes.levers import Lever
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.settings import IN_EVERY_FOLDER, Cache, Found, Layer, Limit, dig
from tokenmax.system import git

NAMES = ("opencode.jsonc", "opencode.json")
INLINE = "OPENCODE_CONFIG_CONTENT"
SYSTEM_FOLDERS = {
    "linux": "/etc/opencode",
    "darwin": "/Library/Application Support/opencode",
    "win32": "C:/ProgramData/opencode",
}
# Release 2's own spellings. An entry there voids that of the same name in the older table.
RESPELLED = {"provider": "providers", "agent": "agents"}
SHORT_NAMES = {
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-5",
    "opus": "claude-opus-5-5",
}
SUBAGENTS = ("explore", "general")
CHATGPT_INPUT = 272_000  # a login may allow no more, and we read no credentials
TOO_MANY_MARKERS = (
    "OpenCode 1's key for the hour makes OpenCode 2 send more cache markers than the API allows, "
    "so after that upgrade you would have to run `tokenmax repair opencode`."
)


def inline_settings(env: Mapping[str, str]) -> dict[str, Any]:
    with suppress(Unsafe):
        if isinstance(value := open_document(encode(env.get(INLINE, "")), "jsonc").value, dict):
            return value
    return {}


def model_key(model: str, *key: str) -> tuple[str, ...]:
    provider, _, name = model.partition("/")
    return ("provider", provider, "models", name, *key)


class Settings(settings.Settings):
    # Keys for each model have no one place in a file, so `with_lever` notes their values here.
    _assumed: Mapping[str, Any] = {}

    def files(self) -> Iterator[Layer]:
        system = Path(SYSTEM_FOLDERS.get(self.host.platform, SYSTEM_FOLDERS["linux"]))
        yield from (Layer("managed", system / name) for name in NAMES)
        if self.variable(INLINE):
            yield Layer("environment", Path(f"${INLINE}"))
        if moved := self.moved_folder():
            yield from (Layer("environment", moved / name) for name in NAMES)
        if "project" in self.scopes:
            folders = git.project_folders(self.host.cwd)
            for folder in (*(it / ".opencode" for it in folders), *folders):
                yield from (Layer("project", folder / name) for name in NAMES)
        if named := self.variable("OPENCODE_CONFIG"):
            yield Layer("environment", self.host.cwd / named.value)
        root = config_root("opencode", self.host)
        yield from (Layer("user", root / name) for name in NAMES)
        if self.view.read(root / "config.json") is not None and self.major != 2:
            yield Layer("user", root / "config.json")

    def document(self, layer: Layer) -> Any:
        is_inline = layer.path.name == f"${INLINE}"
        return inline_settings(self.host.env) if is_inline else super().document(layer)

    def moved_folder(self) -> Path | None:
        found = self.variable("OPENCODE_CONFIG_DIR")
        folder = self.host.cwd / found.value if found else None
        return None if folder == config_root("opencode", self.host) else folder

    def switch(self, name: str) -> Found | None:
        found = self.variable(name)
        return found if found and found.value.lower() in ("1", "true") else None

    @cached_property
    def major(self) -> int | None:
        """A preview of either release calls itself 0.0.0."""
        first = (self.release() or "0").partition(".")[0]
        return {"0": None, "1": 1}.get(first, 2)

    def spelled(self, document: Any, key: Sequence[str]) -> tuple[str, ...]:
        """A key of release 1, as it must be in that file."""
        table = RESPELLED.get(key[0], "")
        if len(key) < 2 or dig(document, table, key[1]) is None or self.major == 1:
            return tuple(key)
        return (table, key[1], *("settings" if name == "options" else name for name in key[2:]))

    def values(self, *key: str) -> list[Found]:
        found = []
        for layer in self.layers:
            spelled = self.spelled(document := self.document(layer), key)
            if (value := dig(document, *spelled)) is not None:
                found.append(Found(value, ".".join(spelled), *layer))
        return found

    def names(self, *key: str) -> list[str]:
        """The keys of that table, in all files and either spelling."""
        keys = [key, (RESPELLED[key[0]], *key[1:])]
        tables = (dig(self.document(layer), *it) for layer in self.layers for it in keys)
        return list(dict.fromkeys(name for it in tables if isinstance(it, dict) for name in it))

    def model(self) -> str:
        return next(iter(self.chosen_models() or self.recent_models), "")

    def chosen_models(self) -> list[str]:
        """Not the side model, which we may have set."""
        agents = (name for name in self.names("agent") if name not in SUBAGENTS)
        found = [self.get("model"), *(self.get("agent", name, "model") for name in agents)]
        return list(filter(None, map(_model_name, found)))

    def configured_models(self) -> list[str]:
        """Those that have settings of their own."""
        return [
            f"{provider}/{name}"
            for provider in self.names("provider")
            for name in self.names("provider", provider, "models")
        ]

    @cached_property
    def recent_models(self) -> list[str]:
        from tokenmax.adapters.opencode.recent import recent_models  # sqlite3 is slow to import

        return recent_models(self.host)

    def resolved(self, model: str) -> str:
        """A bare name goes to the first provider in use that has it. Empty if none does."""
        in_use = self.chosen_models() + (self.recent_models if "user" in self.scopes else [])
        providers = [it.partition("/")[0] for it in in_use] or ["anthropic"]
        if "/" in model:
            known = (*providers, *self.names("provider"), *(it for it, _ in catalogue.built_in()))
            return model if model.partition("/")[0] in known else ""
        name = SHORT_NAMES.get(model, model)
        return next(
            (f"{it}/{name}" for it in providers if catalogue.entry(self.host, it, name)), ""
        )

    def listed(self, model: str) -> catalogue.ListedModel | None:
        provider, _, name = model.partition("/")
        real_name = self.get(*model_key(model, "id")) or self.get(*model_key(model, "modelID"))
        name = str(real_name or name)
        if self.view.is_impersonal:
            return catalogue.built_in().get((provider, name))
        return catalogue.entry(self.host, provider, name)

    def limit(self, model: str) -> dict[str, int]:
        limit = dict(entry.limit) if (entry := self.listed(model)) else {}
        for found in reversed(self.values(*model_key(model, "limit"))):
            limit |= catalogue.counts(found.value)
        return limit

    def limit_for(self, model: str, tokens: int, major: int) -> dict[str, int] | None:
        """With all three keys, or release 1 exits. None if the model has no such room."""
        limit, entry = self.limit(model), self.listed(model)
        if not limit.keys() >= {"context", "output"}:
            return None
        ceiling = limit["context"] - min(limit["output"], MOST_OUTPUT if entry else limit["output"])
        ceiling = min(ceiling, entry.limit.get("input", ceiling) if entry else ceiling)
        ceiling = min(ceiling, CHATGPT_INPUT) if model.startswith("openai/") else ceiling
        size = self._rule(major).input_for(tokens, limit, ceiling)
        return limit | {"input": size} if size else None

    def compaction(self, model: str = "") -> Limit:
        model, major = model or self.model(), self.major or 1
        if off := self._compaction_off():
            return Limit(float("inf"), off)
        limit, own = self.limit(model), self.value(*model_key(model, "limit", "input"))
        if "context" not in limit:
            return Limit(None, doubt=f"the window of {model or 'your model'} is not known")
        if "compact-at" in self._assumed and not self._outranks(own):
            tokens, entry, own = self._assumed["compact-at"], self.listed(model), None
            limit = {name: size for name, size in limit.items() if name != "input"}
            limit = dict(entry.limit if entry else {}) | limit
            limit = (tokens and self.of_scope().limit_for(model, tokens, major)) or limit
        buffer = self._buffer(major) if major == 2 or "input" in limit else None
        doubt = "" if self.major else "OpenCode's release is not known"
        chosen = own or buffer
        return Limit(
            self._rule(major).compacts_at(limit), chosen and chosen._replace(model=model), doubt
        )

    def cache(self, model: str) -> Cache:
        model = model or self.model()
        if found := re.match(r"openai/gpt-(\d+)(?:\.(\d+))?", model):
            return Cache(1800 if (int(found[1]), int(found[2] or 0)) >= (5, 6) else 600)
        if not model.startswith("anthropic/"):
            return Cache(300)
        key: tuple[str, ...] = ("provider", "anthropic", "options", "cache", "ttl")
        if self.major == 1:
            key = model_key(model, "options", "cacheControl", "ttl")
        chosen = self.value(*key)
        if "cache-ttl" in self._assumed and not self._outranks(chosen):
            ttl = self._assumed["cache-ttl"]
            chosen = Found(ttl, ".".join(key), "user") if ttl else None
        address = self.value("provider", "anthropic", "options", "baseURL")
        address = address or self.variable("ANTHROPIC_BASE_URL")
        return Cache(
            3600 if chosen and chosen.value == "1h" else 300,
            chosen,
            ("5m", "1h"),
            f"{address.source} names another address" if address else "",
            {1: TOO_MANY_MARKERS, 2: ""}.get(self.major or 0, "OpenCode's release is not known."),
        )

    def rival(self, lever: str) -> Found | None:
        models = ["", *self.configured_models()]
        if lever == "compact-at":
            limits = map(self.compaction, models)
            return next((it.chosen._replace(value=it.tokens) for it in limits if it.chosen), None)
        if lever == "cache-ttl":
            return next(filter(None, (self.cache(model).chosen for model in models)), None)
        keys: dict[str, list[tuple[str, ...]]] = {
            "effort": [
                model_key(model, "options", name)
                for model in models
                for name in ("effort", "reasoningEffort")
            ],
            "side-model": [("agent", name, "model") for name in SUBAGENTS],
            "keep-warm": [("warming",)],
        }
        return next(filter(None, (self.value(*key) for key in keys.get(lever, ()))), None)

    def overruling(
        self, lever: Lever, value: Any, written: Mapping[tuple[str, ...], Any]
    ) -> Found | None:
        """Objects merge across files, so only the member that we set must stand."""
        for key, content in written.items():
            if key[-1] == "limit":
                key, content = (*key, "input"), dig(content, "input")
            older = {new: old for old, new in RESPELLED.items()} | {"settings": "options"}
            found = self.value(*(older.get(name, name) for name in key))
            if found and found.value != content:
                return found
            if found := self.displacing(key, content):
                return found
        if lever.name != "compact-at":
            return None
        # Our limit allows for the buffer in the files that it rests on, and for no other.
        buffer, allowed_for = (it._buffer(self.major or 1) for it in (self, self.of_scope()))
        return self._compaction_off() or (buffer if buffer != allowed_for else None)

    def displacing(self, key: Sequence[str], value: Any) -> Found | None:
        """The last rule that matches counts, and `*` matches all."""
        for found in self.values("permission") if key[0] == "permission" else ():
            rules = found.value if isinstance(found.value, dict) else {"*": found.value}
            for name in reversed(rules):
                if name == key[1]:
                    return None
                if name == "*" and rules[name] != "deny":
                    return found._replace(name="permission.*")
        return None

    def stopped(self, lever: str) -> str:
        return "only OpenCode 2 warms its cache." * (lever == "keep-warm" and self.major == 1)

    def usual(self, lever: Lever) -> Any:
        if lever.name == "effort":
            return "medium" if "gpt-" in self.model() else None
        return super().usual(lever)

    def with_lever(self, name: str, value: Any) -> Self:
        other = copy.copy(self)
        other._assumed = {**self._assumed, name: value}
        return other

    def of_scope(self) -> Self:
        """What a lever's value may rest on: a team's, on the project's files alone."""
        return self.only(IN_EVERY_FOLDER if self.view.scope == "user" else ["project"])

    def _outranks(self, found: Found | None) -> bool:
        """Whether it is in a file above the one that levers go into."""
        paths = [layer.path for layer in self.layers]
        own = self.view.settings_path(self.agent, self.view.scope)
        return bool(found and own in paths and found.path in paths[: paths.index(own)])

    def _compaction_off(self) -> Found | None:
        found = self.value("compaction", "auto")
        is_off = found and found.value is False
        return found if is_off else self.switch("OPENCODE_DISABLE_AUTOCOMPACT")

    def _buffer(self, major: int) -> Found | None:
        own = self.value("compaction", "buffer") if major == 2 else None
        return own or self.value("compaction", "reserved")

    def _rule(self, major: int) -> Threshold:
        buffer = self._buffer(major)
        return Threshold(major == 1, buffer and buffer.value)


def _model_name(value: Any) -> str:
    """Release 2 also takes an object, and a variant after `#`."""
    if isinstance(value, dict):
        value = f"{value.get('providerID')}/{value.get('model')}"
    return value.partition("#")[0] if isinstance(value, str) and "/" in value else ""
