"""What keeps the mod in templates/mod/ from acting."""

from collections.abc import Callable

from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.settings import Found, Settings, dig

LEVERS = ("keep-warm", "prune")
PLUGIN = "tokenmax@skills-dir"
MOST_FAILURES = 2  # as in the mod


def stopped(settings: Settings, lever: str, no_compact: Found | None) -> str:
    """`no_compact` is the switch that removes /compact, through which a prune goes."""
    if found := _switch(settings) or (no_compact if lever == "prune" else None):
        way = "Ask its administrator." if found.scope == "managed" else "Remove that to use it."
        return f"{found.source} stops it. {way}"
    too_old = settings.too_old([recipe("claude").parts("user")["mod"]])
    return too_old or (_switched_itself_off(settings) if lever == "keep-warm" else "")


def is_missing(settings: Settings, lever: str) -> bool:
    """At either scope the mod lies beside the settings, and serves both."""
    files = [it.user for it in recipe("claude").parts("user").values() if lever in it.levers]
    folders = (layer.path.parent for layer in settings.layers)
    return not any(all(settings.view.read(folder / it) for it in files) for folder in folders)


def _switch(settings: Settings) -> Found | None:
    found = settings.hooks_off()
    if (enabled := settings.value("enabledPlugins", PLUGIN)) and enabled.value is False:
        found.append(enabled)
    forbids: dict[str, Callable[[object], bool]] = {
        "allowManagedModsOnly": bool,
        "strictKnownMarketplaces": lambda value: "skills-dir" not in str(value),
        "blockedMarketplaces": lambda value: "skills-dir" in str(value),
        "strictPluginOnlyCustomization": lambda value: "skills" in str(value),
    }
    for key, is_forbidden in forbids.items():
        found += [
            it for it in settings.values(key) if it.scope == "managed" and is_forbidden(it.value)
        ]
    return next(iter(found), None)


def _switched_itself_off(settings: Settings) -> str:
    path = settings.host.state_dir / levers_of("claude")["keep-warm"].state
    if settings.view.read(path) is None:
        return ""
    record = settings.view.setting(path)
    failures, status = dig(record, "failures"), dig(record, "status")
    if dig(record, "format") != 1 or type(failures) is not int:
        why = "its record of failed pings is damaged, or from a newer tokenmax"
    elif failures < MOST_FAILURES:
        return ""
    else:
        refuser = f"(HTTP {status})" if status else "by Claude Code"
        last = f"was refused {refuser}" if type(status) is int else "missed the cache"
        why = f"pings failed in {failures} pauses in a row, and the last {last}"
    return f"it switched itself off, as {why}. Delete {path} to switch it on again."
