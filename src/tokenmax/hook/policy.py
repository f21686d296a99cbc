"""Decides whether output is trimmed. The model must never get less than the agent would show."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

from tokenmax.hook.findings import LogFindings
from tokenmax.hook.logs import is_exempt, is_log, only_tests
from tokenmax.hook.screen import Screen
from tokenmax.hook.signals import ERROR, FINDING, VERDICT
from tokenmax.hook.trimmer import FAILURE_WIDTH, NOTE, Excerpt, is_trimmable

# A cut that saves less is not worth the risk of one more request.
WORTHWHILE = 0.75
HEAD_OF_DATA = 2100
_FAILED_JOB = re.compile(r"\bexited with (?:code |status )?[1-9]")


def excerpt_of(
    command: str, text: str, own_cut: Callable[[str], str], never: Sequence[str]
) -> Excerpt | None:
    """What to show instead of `text`. None leaves it to the agent, which shows `own_cut(text)`."""
    if not is_trimmable(text) or NOTE in text[-1000:] or is_exempt(command, never):
        return None
    screen, default = Screen(text), own_cut(text)
    findings = LogFindings(screen.lines, has_steps=not only_tests(command))
    if is_log(command, screen, findings):
        excerpt = Excerpt(screen, findings)
        if default != text:
            hides_the_end = not default.endswith(text[-200:])
            return excerpt if hides_the_end or _beats(excerpt, Screen(default)) else None
        # A job that ends by saying that it failed is read for its failure.
        is_enough = _FAILED_JOB.search(text[-300:]) or not any(map(excerpt.hides, findings.wanted))
        return excerpt if is_enough and excerpt.size < WORTHWHILE * len(text) else None
    # Perhaps data. Ours is better only if it shows a failure that the agent's cut would hide.
    failures = Counter(screen.lines[row] for row in findings.rows(VERDICT, ERROR, FINDING))
    if default == text or not failures - Counter(Screen(default).lines):
        return None
    return Excerpt(screen, findings, head=HEAD_OF_DATA)


def _beats(excerpt: Excerpt, default: Screen) -> bool:
    """Whether it shows a failure that the agent's cut hides, or drops nothing that it shows."""
    findings, seen = excerpt.findings, set(default.lines)
    values = (row for row in excerpt.kept if len(excerpt.lines[row]) > FAILURE_WIDTH)
    failures = chain(findings.rows(VERDICT, ERROR, FINDING), values, *findings.changes.values())
    if any(row in excerpt.kept and excerpt.lines[row] not in seen for row in failures):
        return True
    return not any(excerpt.hides(row) for row in findings.wanted if excerpt.lines[row] in seen)
