"""Whether the user's rules let `git status` run as `rtk git status`.

Agents judge the rewritten command. Without a rule for it they refuse it, and a rule against the
plain one no longer applies. Each adapter's rules.py reads its agent's rules.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from tokenmax import registry
from tokenmax.recipes.settings import HOOK_BYTES, Settings, settings_of
from tokenmax.recipes.visibility import View

PLAIN, REWRITTEN = "git status", "rtk git status"


class Rule(NamedTuple):
    """Either the user's own allows REWRITTEN by name, or anyone's may stop one of the two."""

    allows: bool
    path: Path | None


class Ruled(Protocol):
    """An adapter's rules.py."""

    STEP: str  # how to allow REWRITTEN, below the agent's ROOT
    FLAGS: str  # matches arguments that bring rules or drop the user's; a NUL parts each two

    def rules(self, settings: Settings) -> Iterable[Rule]: ...


def rtk_obstacle(agent: str, view: View) -> str | None:
    """Why nothing is rewritten in this folder, with the way out."""
    own = cast(Ruled, registry.need(agent, "rules", "The rtk guard"))
    # A project's rules count against us even before it is trusted.
    settings = settings_of(agent, view._replace(scope="project"), HOOK_BYTES)
    rules = list(own.rules(settings))
    if against := [rule.path for rule in rules if not rule.allows] + settings.unread:
        return f"it rewrites nothing while {against[0]} may restrict `{PLAIN}` or `{REWRITTEN}`."
    if rules:
        return None
    step = own.STEP.replace("ROOT", str(view.settings_path(agent, "user").parent))
    return f"it rewrites nothing unless you allow `{REWRITTEN}`: {step}"


def may_match(pattern: str) -> bool:
    """For a prefix, a glob or a regular expression. It may be a stranger's, so it is never run."""
    if len(pattern) > 1000 or re.search(r"\)[?*{]|\(\?[!<]|\\[xu\d]", pattern):
        return True
    certain = re.sub(r"\\.|\[[^]]*\]|\w(?=[?*{])", " ", pattern.lower())
    # A pattern for Gemini CLI's arguments has the word "command".
    return any(
        all(word in f"command {REWRITTEN}" for word in re.findall(r"[a-z]+", choice))
        for choice in certain.split("|")
    )


def listed(value: object) -> list[str]:
    """A setting that is one string or several."""
    return [str(it) for it in (value if isinstance(value, list) else [value]) if it is not None]
