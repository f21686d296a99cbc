"""`tokenmax hook rescue AGENT`: says where to find what the agent's own cap cut from an output.

The note reaches the model in a more trusted role than tool output does. So it holds our own words,
figures and a path, and never any text of the command or of its output.
"""

import json

from tokenmax import registry
from tokenmax.system import saved

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MAX_PLACES = 12


class Cut:
    """What `cut_of(event)` in an adapter's hook.py returns, unless the model gets all the output.

    That module also names its `AFTER_EVENT`. Neither imports `typing`, which would slow each call.
    """

    def __init__(
        self, text: str, start: int, end: int, folder: str, needs_path: bool = False, gap: int = -1
    ) -> None:
        self.text = text  # all that the agent kept of the output
        self.start, self.end = start, end  # the model has not seen text[start:end]
        self.folder = folder  # where the agent reads without asking
        self.needs_path = needs_path  # the agent names no copy, so even data needs a note
        self.gap = gap  # where in `text` the agent dropped output for good


def answer(agent: str, raw_event: bytes) -> str:
    """The JSON that adds the note, or nothing."""
    own = registry.need(agent, "hook", "The rescue hook")
    cut = own.cut_of(json.loads(raw_event))
    if not cut:
        return ""
    import hashlib

    note = _note(cut)
    if not note:
        return ""
    output = cut.text.encode(errors="replace")
    try:
        path = saved.save(cut.folder, output, hashlib.sha256(raw_event + output).hexdigest()[:10])
    except FileExistsError:
        return ""  # the hook of the other scope has answered
    context = f"[tokenmax: {note} Full output: {path}]"
    return json.dumps(
        {"hookSpecificOutput": {"hookEventName": own.AFTER_EVENT, "additionalContext": context}}
    )


def _note(cut: Cut) -> str:
    first, last = _line_at(cut, cut.start), _line_at(cut, cut.end)
    name, count, places = _findings_between(cut.text, first, last)
    if not count and not cut.needs_path:
        return ""
    # A cap keeps the start. Without one, the output came in pieces that we did not see.
    note = f"Lines {first}-{last} of this output {'were' if cut.start else 'may have been'} cut."
    if count:
        verb = "1 of them looks" if count == 1 else f"{count} of them look"
        such_as = "such as " * (count > len(places))
        lines = "line" if count == 1 else "lines"
        note += f" {verb} like {name}: {such_as}{lines} {', '.join(_ranges(places))}."
    if cut.gap >= 0:
        note += (
            f" The middle, at line {_line_at(cut, cut.gap)}, was not kept at all:"
            " to see it, send the output to a file."
        )
    return f"{note} Read only the lines that you need."


def _line_at(cut: Cut, position: int) -> int:
    return cut.text.count("\n", 0, position) + 1


def _findings_between(text: str, first: int, last: int) -> tuple[str, int, list[int]]:
    """What the gravest findings in those lines are, how many, and the lines of the first few."""
    from itertools import chain, zip_longest

    from tokenmax.hook.findings import LogFindings
    from tokenmax.hook.screen import Screen
    from tokenmax.hook.signals import ERROR, FINDING, VERDICT, WARNING
    from tokenmax.hook.trimmer import MAX_BYTES, MAX_LINES

    if len(text) > MAX_BYTES or last > MAX_LINES:
        return "", 0, []
    screen = Screen("\n".join(text.split("\n")[first - 1 : last]))
    findings = LogFindings(screen.lines)
    for name, ranks in (("a failure", (VERDICT, ERROR)), ("a warning", (FINDING, WARNING))):
        if kinds := findings.kinds(*ranks):
            # One of each kind before any second, the graver kinds first.
            kinds.sort(key=lambda rows: findings.ranks[rows[0]])
            turns = zip_longest(*(rows[:MAX_PLACES] for rows in kinds[:MAX_PLACES]))
            rows = [row for row in chain.from_iterable(turns) if row is not None][:MAX_PLACES]
            count = len({screen.starts[row] for row in chain.from_iterable(kinds)})
            return name, count, sorted({screen.starts[row] + first - 1 for row in rows})
    return "", 0, []


def _ranges(numbers: list[int]) -> "Iterator[str]":
    for start in (number for number in numbers if number - 1 not in numbers):
        end = next(number for number in numbers if number >= start and number + 1 not in numbers)
        yield f"{start}-{end}" if end > start else str(start)
