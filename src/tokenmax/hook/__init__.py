"""What the agents run around their shell calls.

`trim` runs on every call, so short output is let through before anything is imported.
"""

import os
import sys

TYPE_CHECKING = False  # `typing` would slow every hook
if TYPE_CHECKING:
    from typing import Any

# Output up to this many characters is never touched.
THRESHOLD = 8000
# Stands in a list of rules for those that cannot be read from here, and may name any command.
ANY_COMMAND = "\0"


def run(words: list[str]) -> int:
    """Answer `tokenmax hook WORDS`. Never exits 2, which an agent takes as "block this call"."""
    try:
        match words:
            case ["trim"]:
                event = sys.stdin.buffer.read()
                if len(event) > THRESHOLD or b'"persistedOutputPath"' in event:
                    _hand_over("trim", event)
            case ["session"]:
                _hand_over("session", sys.stdin.buffer.read())
            case ["failed", folder, shell_line]:
                if os.fstat(sys.stdout.fileno()).st_size > THRESHOLD:
                    _hand_over("failed", folder, shell_line)
            case ["guard", "rtk", "hook", agent] if _part_with("rules", agent):
                if b"git status" in (event := sys.stdin.buffer.read()):
                    from tokenmax.hook.rtk import guarded_answer
                    from tokenmax.system.host import Host

                    sys.stdout.write(guarded_answer(agent, event, Host.current()))
            case ["rescue", agent] if own := _part_with("cut_of", agent):
                from tokenmax.hook.rescue import answer

                sys.stdout.write(answer(own, sys.stdin.buffer.read()))
            case _:
                name = " ".join(words)
                print(f"error: no hook {name!r}. See `tokenmax hook --help`.", file=sys.stderr)
                return 1
    except (Exception, KeyboardInterrupt) as error:
        # Whatever went wrong, the agent goes on with the output that it already has.
        print(f"tokenmax: the hook did nothing: {str(error) or 'interrupted'}", file=sys.stderr)
    return 0


def _hand_over(name: str, *arguments: object) -> None:
    from tokenmax import registry

    getattr(registry.find(registry.HOOK_OWNERS[name], "hook"), name)(*arguments)


def _part_with(function: str, agent: str) -> "Any":
    """The agent's hook.py, if it has that function."""
    from tokenmax import registry

    part = agent.isidentifier() and registry.find(agent, "hook")
    return part if hasattr(part, function) else None
