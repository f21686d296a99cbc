"""What one line of output says: that something went wrong, that all is well, or neither."""

import re

# Lower is graver. A finding is `file:line: text` with no word for its severity that we know.
VERDICT, ERROR, FINDING, WARNING, MENTION = range(5)

# As compilers translate them.
_ERROR_WORDS = (
    "error|fehler|erreur|errore|erro|fout|fel|virhe|błąd|chyba|hiba|hata|eroare|ошибка|помилка"
    "|错误|錯誤|エラー|오류|lỗi"
)
_WARNING_WORDS = (
    "warning|warnung|avertissement|attention|aviso|advertencia|avviso|waarschuwing|varning|uwaga"
    "|ostrzeżenie|varování|uyarı|предупреждение|попередження|警告|경고"
)
_NOTE = re.compile(r"(?i) ?(?:note|anmerkung|nota|замечание|附注|備考|help|in) ?[:： ]")
# A quick look at the lower-cased line spares most lines the patterns below.
_STEMS = re.compile(
    r"err|fail|fatal|panic|traceback|exception|assert|not |n't |cannot|unable|no such|denied|fault"
    r"|abort|killed|timed? ?out|undefined|crit|warn|severe|race|conflict|invalid|missing|refused"
    r"|nan\b|level|\" [45]\d\d|\*\*\*|___|^e[ :\d]|^\s*(?:\d+\) |\[-\])"
    r"|[✗✘✕✖×●❌⨯]|\.[a-z]\w*[:(]\[?\d"
)
# Tests are often named after the errors that they check.
_PASSED = re.compile(
    r"(?:^|[\s\[])(?:PASS(?:ED)?|SKIP(?:PED)?|XFAIL|XPASS)\b|\.\.\. ?(?:ok|skipped.*|ignored)$"
    r"|^\s*(?:ok\s|[✓✔√]|=== (?:RUN|PAUSE|CONT)|\[ *(?:OK|RUN|\+) *\]|Passed |# Subtest)"
    r'|\.\. +(?:Passed\b|ok$)|\) passed\b|"Action":"(?:pass|run)"'
)
# A test that proved nothing. Some runners count these nowhere else.
_SKIPPED = re.compile(
    r"\b(?:SKIP(?:PED)?|XFAIL|XPASS|IGNORED|PENDING|TODO)\b"
    r"|(?i:# (?:skip|todo)|\((?:skipped|pending))"
    r'|\.\.\. ?(?:skipped|ignored|expected fail|unexpected succ)|"Action":"skip"| s = S$'
    r"|^\s*(?:[○✎↓﹣↩] |Skipped |\[!\] )|\*\*\*(?:Skipped|Not Run)"
)
_FAILED = re.compile(r"FAIL(?<![\w/-]FAIL)(?<!\w\[FAIL)(?:ED|URES?)?(?![\w/-]|:? +0\b)")
# JSON lines and logfmt. The figures are pino's and bunyan's.
_LEVEL = re.compile(
    r"""(?i)\b(?:level(?:name)?|severity|lvl)"?[:=] ?"?"""
    r"(?:(err|fatal|crit|panic|alert|emerg|[56]0\b)|(warn|40\b)|info|debug|trace|notice|[123]0\b)"
)
_ERROR_FIELD = re.compile(r'\b(?:err|error|exception|exc_info)(?:": ?|=)(?:"[^"]|\{")')
_PLACE = (
    r"(?:[A-Za-z]:)?[\w./\\@+~-]+\.[A-Za-z]\w{0,9}(?::\d+(?::\d+)?|\(\d+(?:, ?\d+)?\)|:\[\d+,\d+\])"
)
_DIAGNOSTIC = re.compile(
    rf"(?i)\s*(?:{_PLACE}(?: ?[:：]| -)|\d+:\d+ (?= +(?:error|warning) ))"
    rf"\s*(?:(?:\w+ )?({_ERROR_WORDS})\b|({_WARNING_WORDS})\b)?"
)
_PATTERNS = {
    VERDICT: re.compile(
        r"^\s*(?:not ok\b|[✗✘✕✖×❌⨯](?! \d+ problems? \(0 )|●(?! Console$)|Failure\b|Failed \S"
        r"|\d+\) \S|\[-\] |fail:)"
        r"|^E {2,}\S|^_{3,} .* _{3,}$|\bpanic(?::|ked at)|Traceback \(most"
        r"|\bAssertion(?:Error| ?[Ff]ailed| .{1,200} failed)|Segmentation fault|\b(?:FATAL|PANIC)\b"
        r'|\b[Ff]atal(?: error)?:|DATA RACE|\*\*\*(?:Failed|Exception|Timeout)|"Action":"fail"'
        r"|\wSanitizer: |^#\s+Failed test|: Failure$|<<< ERROR"
    ),
    ERROR: re.compile(
        r"(?<![\w/.-])(?:ERROR|CRITICAL|SEVERE|ERR!)(?![\w/.]|:? +0\b)|\] \w+\.ERROR:"
        r"|(?<![\w/.-])[Ee]rror(?:\[\w+\]| \w+\d)?:|\[(?:error|crit|emerg)\]|^npm error "
        r"|\w(?:Error|Exception)(?::|$| \[)|^Exception in |^Caused by:|^(?:\w+ )?Error\b|^E: |^e: "
        r"|^E\d{4} |undefined reference|: \*\*\* |command not found|No such file or"
        r'|Permission denied|HTTP/[\d.]+" 5\d\d '
    ),
    WARNING: re.compile(r"(?i)^(?:\w+ )?warning(?:\[\w+\]| \(\w+\))?(?::| at )|^w: |● Console$"),
    MENTION: re.compile(
        r"(?<![\w/.-])(?<!\b0 )(?<!\bno )"
        r"(?:errors?|fail(?:s|ed|ing|ures?)?|exception|fatal|cannot|can't|could(?: not|n't)"
        r"|unable to|not found|denied|refused|aborted|killed|timed out|conflict|invalid|missing"
        r"|nan|warn(?:ing)?)(?![\w/-]|\.\w|\"?[:=] ?(?:0|null|false|None)\b)"
        r'|HTTP/[\d.]+" 4\d\d ',
        re.IGNORECASE,
    ),
}
# A server's or a script's own log line, up to its message.
_RECORD = re.compile(
    r"(?:\S+\s+){0,4}?(?:[\[(]|\w+\.)?(?:INFO|DEBUG|TRACE|NOTICE|WARN(?:ING)?)[\]):]?(?:[\s:]|$)"
    r"|(?:\S+ +){0,3}?\[?(?:info|debug)[\]:]"
)
_MESSAGE_FIELD = re.compile(r'\b(?:msg|message|event)(?:": ?|=)"?')
# The steps of builds and installers.
_STEP = re.compile(
    r"\W*(?:(?:Compil|Download|Install|Build|Check|Collect|Fetch|Resolv|Unpack|Process|Link"
    r"|Generat|Copy|Pull|Extract|Prepar|Select|Sett|Runn|Us)ing|Downloaded|Installed|Built"
    r"|Requirement already|checking|copying|creating|adding|Start +\d+:|(?:Get|Hit|Ign):\d+|Task"
    r"|(?:GET|POST|PUT|PATCH|DELETE) /\S* \d{3}|\d+/\d+\]|\d+%\]"
    r"|(?:\S*/)?(?:g?cc|[cg]\+\+|clang\+*)|CC|CXX|make\[\d+\]:) "
    r"|-- [A-Z]|#\d+ (?!0x)"
)
# Progress, a request that was served, minitest's pass, and what TAP adds to a pass.
_TICK = re.compile(
    r'%(?:\s?[|\[]|\]| \(\d+/)| HTTP/[\d.]+" \d| s = \.$|━━━|███|^[.sxFE]{20}'
    r"|^ +(?:---|\.\.\.|duration_ms: [\d.]+|type: '\w+')$"
)
# A pass, or a percentage, that is there to be read.
_REPORT = re.compile(r"^[|│]|\bcoverage: \d")
# Blank, indented, or source code after its line number.
_DETAIL = re.compile(r"$|\s|\d+ +\||[>E](?: |$)")


def is_pass(line: str) -> bool:
    return bool(_PASSED.search(line))


def is_skip(line: str) -> bool:
    return bool(_SKIPPED.search(line[:500]))


def is_routine(line: str, *, steps: bool = True) -> bool:
    """Whether it is a step, a pass or a tick: what logs are made of when all is well."""
    start = line[:300]
    found = (steps and _STEP.match(start)) or _PASSED.search(start) or _TICK.search(start)
    return bool(found) and not _REPORT.search(start)


def logged_message(line: str) -> str | None:
    """What a logger was given to say, if this is a logger's line."""
    start = line[:500]
    if found := _RECORD.match(start):
        return start[found.end() :]
    if ("=" in start or start.startswith("{")) and _LEVEL.search(start):
        return start[found.end() :] if (found := _MESSAGE_FIELD.search(start)) else start
    return None


def is_detail(line: str) -> bool:
    """Whether it goes on with what the line above began."""
    return bool(_DETAIL.match(line))


def message_of(line: str) -> str:
    """Without the `file:line:` at its start."""
    return line[found.end() :] if (found := _DIAGNOSTIC.match(line[:300])) else line


def signal(line: str) -> tuple[int, int] | None:
    """The line's rank and the position of the words that gave it."""
    if not _STEMS.search(line.lower()):
        return None
    if found := _FAILED.search(line):
        return VERDICT, found.start()
    if found := _LEVEL.search(line):
        if grave := found if found[1] else _ERROR_FIELD.search(line):
            return ERROR, grave.start()
        if found[2]:
            return MENTION, found.start()
    # A very long line is many records run together: a pass or a mention in it says nothing.
    is_one_record = len(line) < 500
    if is_one_record and is_pass(line):
        return None
    place = _DIAGNOSTIC.match(line[:300])
    if place and (place[1] or place[2]):
        return ERROR if place[1] else WARNING, place.end()
    for rank in (VERDICT, ERROR, WARNING):
        if found := _PATTERNS[rank].search(line):
            return rank, found.start()
    if place and place.end() < len(line):
        return None if _NOTE.match(line, place.end()) else (FINDING, place.end())
    if is_one_record and (found := _PATTERNS[MENTION].search(line)):
        return MENTION, found.start()
    return None
