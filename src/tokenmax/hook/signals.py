"""How strongly a line of output says that something went wrong."""

import re

VERDICT, ERROR, MENTION = range(3)

# A quick look at the lower-cased line spares most lines the patterns below.
_STEMS = re.compile(
    r"err|fail|fatal|panic|traceback|exception|assert|not |cannot|no such|denied|fault|abort"
    r"|killed|timed out|undefined|critical|warn|\*\*\*|^e |[✗✘✕✖×●❌]"
)
# Tests are often named after the errors that they check.
_PASSED = re.compile(
    r"(?:^|\s)(?:PASS(?:ED)?|SKIP(?:PED)?|XFAIL|XPASS)\b|\.\.\. ok$|^\s*(?:ok |[✓✔√]|=== RUN)"
)
_FAILED = re.compile(r"FAIL(?<![\w/-]FAIL)(?<!\w\[FAIL)(?:ED|URES?)?(?![\w/-])")
_PATTERNS = {
    VERDICT: re.compile(
        r"^\s*(?:not ok\b|[✗✘✕✖×●❌]|Failure:|Failed \S)|^E {2,}\S|\bpanic(?::|ked at)"
        r"|Traceback \(most|\bAssertion(?:Error| ?[Ff]ailed)|Segmentation fault"
        r"|\b(?:FATAL|PANIC)\b|\b[Ff]atal(?: error)?:"
    ),
    ERROR: re.compile(
        r"(?<![\w/.-])(?:ERROR|CRITICAL|ERR!)(?![\w/.])|(?<![\w/.-])[Ee]rror(?:\[\w+\]| \w+\d)?:"
        r"|\w(?:Error|Exception)(?::|$)|^Exception in |undefined reference|: \*\*\* "
        r"|^\s+\d+:\d+\s+error\s|command not found|No such file or|Permission denied"
    ),
    MENTION: re.compile(
        r"(?<![\w/.-])(?<!\b0 )(?<!\bno )"
        r"(?:errors?|fail(?:s|ed|ing|ures?)?|exception|fatal|cannot|could not|not found|denied"
        r"|aborted|killed|timed out|warn(?:ing)?)(?![\w/-]|\.\w|[:=] ?0\b)",
        re.IGNORECASE,
    ),
}


def is_pass(line: str) -> bool:
    return bool(_PASSED.search(line))


def signal(line: str) -> tuple[int, int] | None:
    """The line's rank (lower is graver) and the position of the words that gave it."""
    if not _STEMS.search(line.lower()):
        return None
    if found := _FAILED.search(line):
        return VERDICT, found.start()
    # A very long line is many records run together: a pass or a mention in it says nothing.
    is_one_record = len(line) < 500
    if is_one_record and is_pass(line):
        return None
    for rank in (VERDICT, ERROR, MENTION) if is_one_record else (VERDICT, ERROR):
        if found := _PATTERNS[rank].search(line):
            return rank, found.start()
    return None
