"""The table of hooks: what `tokenmax hook WORDS` runs. The help and `doctor --live` read it too.

A hook of one agent is a row of `HOOKS` in its adapter's hook.py. Hooks run on every call, so a
handler finds out whether it has work before it imports anything.
"""

import sys

from tokenmax import registry
from tokenmax.system import daily, saved

TYPE_CHECKING = False  # `typing` would slow every hook
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

# Output up to this many characters is never touched.
THRESHOLD = 8000
SAMPLE_FAILURE = "not ok - rounds"


class Hook:
    """The handler gets the words that `usage` has in capitals, and returns what to print.

    Its docstring is the help. `doctor --live` lets the hook run if it has a `sample`: a command
    whose output the hook changes. It reports that as `title`.
    """

    def __init__(
        self, usage: str, handler: "Callable[..., str]", sample: str = "", title: str = ""
    ) -> None:
        self.usage, self.handler, self.sample = usage.split(), handler, sample
        self.title = title or self.usage[0]

    def arguments(self, words: "Sequence[str]") -> list[str] | None:
        """None if the words call another hook."""
        pairs = list(zip(self.usage, words, strict=False))
        fits = len(words) == len(self.usage) and all(a.isupper() or a == b for a, b in pairs)
        return [word for name, word in pairs if name.isupper()] if fits else None


def _guard(agent: str) -> str:
    """Run rtk's hook where it is known to lose nothing."""
    if b"git status" not in (event := sys.stdin.buffer.read()):
        return ""
    from tokenmax.hook.rtk import guarded_answer

    return guarded_answer(agent, event)


def _rescue(agent: str) -> str:
    """Tell Codex or Gemini CLI where to find the failures that its cap cut."""
    from tokenmax.hook.rescue import answer

    return answer(agent, sys.stdin.buffer.read())


def _daily() -> str:
    """Once a day, keep the usage counters in the background. Every other hook does so too."""
    return ""


# More than the agents' default caps, and less than any of them keeps.
_PASSES = "seq -f 'ok %g - adds' 1800"
HOOKS = [
    Hook("guard rtk hook AGENT", _guard, "git status", title="rtk"),
    Hook("rescue AGENT", _rescue, f"{_PASSES}; echo '{SAMPLE_FAILURE}'; {_PASSES}"),
    Hook("daily", _daily),
]


def table(first: "Sequence[str]" = ()) -> "Iterator[Hook]":
    """Every hook. An adapter is imported when its turn comes, and those in `first` come first."""
    yield from HOOKS
    for agent in sorted(registry.adapters(), key=lambda name: name not in first):
        yield from getattr(registry.find(agent, "hook"), "HOOKS", ())


def run(words: list[str]) -> int:
    """Answer `tokenmax hook WORDS`. Never exits 2, which an agent takes as "block this call"."""
    try:
        saved.expire(saved.own_folder(), most_folders=10)
        daily.start_if_due()
        for hook in table(first=words):
            if (arguments := hook.arguments(words)) is not None:
                sys.stdout.write(hook.handler(*arguments))
                return 0
    except (Exception, KeyboardInterrupt) as error:
        # Whatever went wrong, the agent goes on with the output that it already has.
        print(f"tokenmax: the hook did nothing: {str(error) or 'interrupted'}", file=sys.stderr)
        return 0
    print(f"error: no hook {' '.join(words)!r}. See `tokenmax hook --help`.", file=sys.stderr)
    return 1
