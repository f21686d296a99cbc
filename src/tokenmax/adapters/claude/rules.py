"""Claude Code's permission rules, as the rtk guard needs them."""

from collections.abc import Iterator

from tokenmax.recipes.rules import REWRITTEN, Rule, listed, may_match
from tokenmax.recipes.settings import Found, Settings
from tokenmax.system import git

RULE = f"Bash({REWRITTEN})"
STEP = f'add "{RULE}" to permissions.allow in ROOT/settings.json.'
FLAGS = (
    "--(disallowed|setting-sources|managed-settings|agents)"
    "|--input-format"  # a program that drives the agent can send rules later
    r'|--settings[=\0](?!\{)|--settings[=\0][^\0]*"(deny|ask)"'  # a file, or JSON with such rules
)
_BY_NAME = {f"Bash({REWRITTEN}{end})" for end in ("", ":*", " *", "*")}


def rules(settings: Settings) -> Iterator[Rule]:
    for found in settings.values("permissions", "allow"):
        if not _BY_NAME.isdisjoint(listed(found.value)) and _is_the_users(found):
            yield Rule(True, found.path)
    for found in (*settings.values("permissions", "deny"), *settings.values("permissions", "ask")):
        calls = (rule.strip().partition("(") for rule in listed(found.value))
        if any(tool in ("Bash", "*") and may_match(pattern[:-1]) for tool, _, pattern in calls):
            yield Rule(False, found.path)
    if (only := settings.value("allowManagedPermissionRulesOnly")) and only.value:
        yield Rule(False, only.path)


def _is_the_users(found: Found) -> bool:
    """The personal file of a project is not, if it may have come with a clone or an archive."""
    if found.scope == "local" and (path := found.path):
        is_in_place = path.resolve() == path.parents[1].resolve() / path.parent.name / path.name
        return is_in_place and bool(git.top(path.parent)) and git.is_tracked(path) is False
    return found.scope == "user"
