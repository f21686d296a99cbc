"""The values of OpenCode's levers, most of which are keys for each model in use."""

from collections.abc import Iterator
from typing import Any

from tokenmax.adapters.opencode import database
from tokenmax.adapters.opencode.install import hidden_reasons
from tokenmax.adapters.opencode.settings import SUBAGENTS, Settings, model_key
from tokenmax.recipes.settings import dig
from tokenmax.recipes.visibility import View

ByNames = dict[tuple[str, ...], Any]
PING_MINUTES = 4
EFFORT_PROVIDERS = ("anthropic", "openai", "opencode")  # each other has a spelling of its own


obstacles = hidden_reasons


def known_projects(view: View, with_history: bool) -> list[str]:
    return database.projects(view.host) if with_history else []


def recorded_release(view: View) -> str | None:
    return database.release(view.host)


def limits(view: View, given: dict[str, Any]) -> ByNames:
    settings, made = _settings(view), ByNames()
    for model, names in _models(settings, given["table"]):
        fitting = {major: settings.limit_for(model, given["to"], major) for major in (1, 2)}
        now = dig(_own_file(settings), given["table"], names[0], "models", names[1], "limit")
        # A team's file stays as it is, whichever release each machine has.
        stays = now and now in fitting.values() and (view.scope == "project" or not settings.major)
        if limit := now if stays else fitting[settings.major or 1]:
            made[names] = limit
    return made


def efforts(view: View, given: dict[str, Any]) -> ByNames:
    """A provider refuses an effort for a model that has none."""
    settings, made = _settings(view), ByNames()
    for model, (provider, name) in _models(settings, given["table"]):
        key = "effort" if name.startswith("claude-") else "reasoningEffort"
        is_known = name.startswith(("claude-", "gpt-")) and provider in EFFORT_PROVIDERS
        entry = settings.listed(model)
        # Whoever set a team's key may have had a newer catalogue.
        stays = view.scope == "project" and settings.value(*model_key(model, "options", key))
        if is_known and (entry.takes_effort if entry else stays):
            made[provider, name, key] = given["to"]
    return made


def markers(view: View, ttl: str) -> ByNames:
    """Release 1's hour. Five minutes need the key only to replace another lifetime."""
    settings = _settings(view)
    return {
        (name,): {"type": "ephemeral", "ttl": ttl}
        for model, (provider, name) in _models(settings, "provider")
        if provider == "anthropic" and settings.listed(model) and settings.major == 1
        if ttl == "1h" or settings.value(*model_key(model, "options", "cacheControl"))
    }


def lifetime(view: View, given: dict[str, Any]) -> str | None:
    """Naming a provider can make it the default, so only one that is in use."""
    settings = _settings(view)
    models = _models(settings, given["table"])
    is_used = any(provider == "anthropic" for _, (provider, _) in models)
    is_named = _table(settings, "provider", "anthropic") == given["table"]
    return (
        given["to"] if is_used or (is_named and "anthropic" in settings.names("provider")) else None
    )


def side_models(view: View, given: dict[str, Any]) -> ByNames:
    settings = _settings(view)
    model = settings.resolved(given["to"])
    agents = (it for it in SUBAGENTS if _table(settings, "agent", it) == given["table"])
    return {(agent,): model for agent in agents if model}


def warming(view: View, pings: int) -> dict[str, str]:
    return {
        "interval": f"{PING_MINUTES} minutes",
        "duration": f"{PING_MINUTES * (pings + 1) - 1} minutes",
    }


def denial(view: View, value: str) -> str | None:
    """`"permission": "allow"` has no place for a rule, and one after a ban of all is needless."""
    rules = (found.value for found in _settings(view).values("permission"))
    return value if all(isinstance(it, dict) and it.get("*") != "deny" for it in rules) else None


def _settings(view: View) -> Settings:
    return Settings("opencode", view).of_scope()


def _own_file(settings: Settings) -> Any:
    view = settings.view
    return view.document("opencode", view.settings_path("opencode", view.scope))


def _table(settings: Settings, *key: str) -> str:
    return settings.spelled(_own_file(settings), key)[0]


def _models(settings: Settings, table: str) -> Iterator[tuple[str, tuple[str, str]]]:
    """Those in use whose keys belong in that table. A team's are those that its files name."""
    models = settings.chosen_models() + settings.configured_models()
    if settings.view.scope == "user" or not (models or settings.view.is_impersonal):
        models += settings.recent_models
    for model in dict.fromkeys(models):
        provider, _, name = model.partition("/")
        if _table(settings, "provider", provider) == table:
            yield model, (provider, name)
