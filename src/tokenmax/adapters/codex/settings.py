"""What is in force in Codex."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tokenmax.adapters.codex.trust import folders_from_root, trust_level, user_config
from tokenmax.recipes import settings
from tokenmax.recipes.levers import Lever
from tokenmax.recipes.settings import Cache, Found, Layer, Limit, dig, items_of

SYSTEM = Path("/etc/codex")
DEFAULT_MODEL = "gpt-6.3-astra"
# The built-in catalogue, by the start of a name.
FIELDS = ("slug", "context_window", "max_context_window", "default_reasoning_level")
CATALOGUE = [
    ("gpt-6.3-astra", 272_000, 872_000, "low"),
    ("gpt-6.2-astra", 272_000, 872_000, "low"),
    ("gpt-6.2-sol", 500_000, 872_000, "low"),
    ("gpt-6.1-", 500_000, 872_000, "low"),
    ("gpt-6-astra", 272_000, 872_000, "low"),
    ("gpt-6-", 272_000, 872_000, "medium"),
    ("gpt-5.6-sol", 272_000, 872_000, "low"),
    ("gpt-5.6-", 272_000, 872_000, "medium"),
    ("gpt-5.5", 272_000, 272_000, "medium"),
    ("gpt-daybreak-blue", 272_000, 872_000, "low"),
    ("gpt-daybreak-red", 372_000, 372_000, "medium"),
    ("codex-auto-review", 272_000, 872_000, "medium"),
]
UNLISTED_WINDOW = 272_000


class Settings(settings.Settings):
    def files(self) -> Iterator[Layer]:
        yield Layer("managed", SYSTEM / "managed_config.toml")
        for folder in self._trusted_folders():
            yield Layer("project", folder / "config.toml")
        yield Layer("user", user_config(self.view))
        yield Layer("defaults", SYSTEM / "config.toml")

    def rule_files(self) -> Iterator[Layer]:
        yield Layer("managed", SYSTEM / "requirements.toml")
        for scope, path in self.layers[1:]:
            yield from (Layer(scope, it) for it in path.parent.glob("rules/*.rules"))

    def values(self, *key: str) -> list[Found]:
        """Older releases take a default `profile`, whose keys come first."""
        found, profile = super().values(*key), super().values("profile")
        return super().values("profiles", str(profile[0].value), *key) + found if profile else found

    def model(self) -> str:
        return str(self.get("model") or DEFAULT_MODEL)

    def compaction(self, model: str = "") -> Limit:
        model = model or self.model()
        entry, chosen = self._catalogue_entry(model)
        doubt = "" if entry else f"Codex's catalogue does not list {model}"
        window = _count(entry.get("context_window")) or UNLISTED_WINDOW
        if own := self._number("model_context_window"):
            most = _count(entry.get("max_context_window")) if entry else UNLISTED_WINDOW
            window, chosen = min(own.value, most or own.value), own
        tokens = window * 9 // 10
        if own := self._number("model_auto_compact_token_limit"):
            if self.get("model_auto_compact_token_limit_scope") == "body_after_prefix":
                doubt = "your limit leaves out what a conversation begins with"
            return Limit(min(own.value, tokens), own, doubt)
        listed = _count(entry.get("auto_compact_token_limit"))
        return Limit(min(listed or tokens, tokens), chosen, doubt)

    def cache(self, model: str) -> Cache:
        found = re.match(r"gpt-(\d+)(?:\.(\d+))?", model or self.model())
        is_new = found and (int(found[1]), int(found[2] or 0)) >= (5, 6)
        return Cache(1800 if is_new else 600)

    def hooks_off(self) -> list[Found]:
        found = self.value("features", "hooks") or self.value("features", "codex_hooks")
        return [found] if found and found.value is False else []

    def displacing(self, key: Sequence[str], value: Any) -> Found | None:
        found = self.value("features", "multi_agent_v2")
        is_on = found and True in (found.value, dig(found.value, "enabled"))
        return found if is_on and list(key) == ["agents", "enabled"] else None

    def usual(self, lever: Lever) -> Any:
        if lever.name == "effort":
            return self._catalogue_entry(self.model())[0].get("default_reasoning_level")
        return super().usual(lever)

    def _trusted_folders(self) -> list[Path]:
        """A project's own levers are judged as they will be once it is trusted."""
        is_read = self.view.scope == "project" or trust_level(self.view) == "trusted"
        return [up / ".codex" for up in reversed(folders_from_root(self.view))] if is_read else []

    def _catalogue_entry(self, model: str) -> tuple[dict[str, Any], Found | None]:
        """From the user's own catalogue, else the last one that OpenAI sent, else the built-in."""
        own = self.value("model_catalog_json")
        models = [] if own else [dict(zip(FIELDS, row, strict=True)) for row in CATALOGUE]
        if own and own.path:
            name = re.sub(r"^~(?=/)", lambda _: str(self.host.home), str(own.value))
            models = self._models_in(Layer(own.scope, own.path.parent / name))
        elif self.get("model_provider") in (None, "openai"):
            sent = user_config(self.view).with_name("models_cache.json")
            models += self._models_in(Layer("user", sent))
        entries = {str(it.get("slug")): it for it in models}
        slug = max(filter(model.rpartition("/")[2].startswith, entries), key=len, default="")
        return entries.get(model) or entries.get(slug, {}), own

    def _models_in(self, layer: Layer) -> list[dict[str, Any]]:
        return items_of(dict, dig(self.document(layer), "models"))

    def _number(self, key: str) -> Found | None:
        found = self.value(key)
        return found if found and _count(found.value) else None


def _count(value: object) -> int:
    return value if type(value) is int and value > 0 else 0
