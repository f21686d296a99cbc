"""Codex's command rules, as the rtk guard needs them. They are programs, which we do not run."""

import re
from collections.abc import Iterator

from tokenmax.recipes.rules import Rule
from tokenmax.recipes.settings import Settings

RULE = 'prefix_rule(pattern=["rtk", "git", "status"], decision="allow")'
STEP = f"add `{RULE}` to ROOT/rules/default.rules. It then runs outside Codex's sandbox."
FLAGS = "--ignore-rules"
_BY_NAME = re.compile(r"""\((?:.*,)?pattern=\[(["'])rtk\1,\1git\1,\1status\1,?\][,)]""")
_RESTRICTS = re.compile(r"""decision=(?!["']allow["'])|["'](?:prompt|forbidden)["']""")


def rules(settings: Settings) -> Iterator[Rule]:
    for (scope, path), text in settings.rule_texts():
        code = re.sub(r"(?m)^[ \t]*#.*", "", text)
        # A rule that is indented, or part of a longer statement, stays with what stands above it.
        for call in re.split(r"(?m)^prefix_rule", code):
            dense = "".join(call.split())
            if not (dense.startswith("(") and "pattern=[" in dense) or _RESTRICTS.search(dense):
                if re.search(r"""["'/](?:git|rtk)["']""", dense):
                    yield Rule(False, path)
            elif scope == "user" and _BY_NAME.match("".join(re.sub("#.*", "", call).split())):
                yield Rule(True, path)
