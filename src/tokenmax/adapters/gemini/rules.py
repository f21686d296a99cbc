"""Gemini CLI's settings and policies about commands, as the rtk guard needs them."""

from collections.abc import Iterator
from typing import Any

from tokenmax.edits import toml_key
from tokenmax.edits.base import Unsafe
from tokenmax.recipes.rules import REWRITTEN, Rule, listed, may_match
from tokenmax.recipes.settings import Settings

# Not tools.allowed: one command in that list makes Gemini CLI deny every other, even with --yolo.
RULE = (
    f'rule = [{{ toolName = "run_shell_command", commandPrefix = "{REWRITTEN}", '
    'decision = "allow", priority = 100 }]'
)
STEP = f"put `{RULE}` in a new file, ROOT/policies/rtk.toml."
FLAGS = "--(policy|admin-policy|adminPolicy|allowed-tools|allowedTools)"
_BY_NAME = f"run_shell_command({REWRITTEN})"
_SHELL = {"run_shell_command", "ShellTool", "*"}
# With any other key, a policy holds only in some modes or for some callers.
_UNCONDITIONAL = {"toolName", "commandPrefix", "decision", "priority", "allowRedirection"}


def rules(settings: Settings) -> Iterator[Rule]:
    allowed = settings.value("tools", "allowed")
    if allowed and allowed.scope == "user" and _BY_NAME in listed(allowed.value):
        yield Rule(True, allowed.path)
    for key in ("tools.exclude", "tools.confirmationRequired", "excludeTools"):
        for found in settings.values(*key.split(".")):
            calls = (rule.strip().partition("(") for rule in listed(found.value))
            if any(tool in _SHELL and may_match(prefix[:-1]) for tool, _, prefix in calls):
                yield Rule(False, found.path)
    # A list of the only tools, and rules that are kept somewhere else.
    for key in ("tools.core", "policyPaths", "adminPolicyPaths"):
        yield from (Rule(False, it.path) for it in settings.values(*key.split(".")) if it.value)
    for (scope, path), text in settings.rule_texts():
        is_own = scope == "user" and path.parents[2].name != "extensions"
        try:
            for rule in toml_key.parse(text).get("rule", ()):
                if _may_stop(rule) or (is_own and _allows(rule)):
                    yield Rule(_allows(rule), path)
        except (Unsafe, TypeError, AttributeError):
            yield Rule(False, path)


def _allows(rule: dict[str, Any]) -> bool:
    is_named = "run_shell_command" in listed(rule.get("toolName"))
    is_named &= REWRITTEN in listed(rule.get("commandPrefix"))
    is_loaded = "priority" in rule and rule.keys() <= _UNCONDITIONAL
    return is_named and is_loaded and rule.get("decision") == "allow"


def _may_stop(rule: dict[str, Any]) -> bool:
    if rule.get("decision") == "allow" or _SHELL.isdisjoint(listed(rule.get("toolName", "*"))):
        return False
    keys = ("commandPrefix", "commandRegex", "argsPattern")
    patterns = [pattern for key in keys for pattern in listed(rule.get(key))]
    return any(map(may_match, patterns or [""]))
