"""Decides whether output is a log, by its command or by its look. In doubt it is not. Pure."""

import re
from collections.abc import Sequence

from tokenmax.hook import shell
from tokenmax.hook.findings import LogFindings
from tokenmax.hook.reads import is_read
from tokenmax.hook.screen import Screen
from tokenmax.hook.signals import (
    ERROR,
    MENTION,
    VERDICT,
    WARNING,
    is_detail,
    is_routine,
    logged_message,
)

# Test runners that build nothing.
_TESTER = re.compile(
    r"py\.?test|unittest|nose2|jest|vitest|mocha|ava|rspec|cucumber|behave|phpunit|pest|prove|bats"
)
# Other test runners, compilers and linters.
_LOGGER = re.compile(
    r"tox|nox|karma|cypress|ctest|gotestsum"
    r"|g?cc|[cg]\+\+|clang(?:\+\+|-tidy)?|rustc|javac|kotlinc|swiftc|tsc|cmake|ninja|msbuild"
    r"|xcodebuild|webpack|configure|sphinx-build|(?:pdf|xe|lua)latex|latexmk"
    r"|eslint|stylelint|mypy|pyright|pylint|flake8|rubocop|phpstan|shellcheck|golangci-lint"
    r"|pre-commit"
)
# These do many things. What they print is a log if they are asked for one of the tasks below.
_RUNNER = re.compile(
    r"g?make|just|task|rake|npm|pnpm|yarn|bun|deno|cargo|go|dotnet|mvnw?|gradlew?|sbt|bazel|mix"
    r"|swift|zig|stack|cabal|flutter|dart|meson|pip[\d.]*|uv|poetry|conda|mamba|apt|apt-get|dnf"
    r"|yum|apk|brew|gem|bundle|composer|docker|podman|docker-compose|ruff|biome|playwright|next"
    r"|vite|ng|nx|turbo|rails"
)
_TASK = re.compile(
    r"(?:[\w:]*:)?(?:tests?|nextest|spec|e2e|build|compile|assemble|package|verify|check|typecheck"
    r"|lint|clippy|vet|install|ci|sync|add|up|all)(?:[:_-].*|[A-Z]\w*)?"
)
_BEFORE_A_TASK = {"clean", "compose", "pip", "run-script"}
_OPTION = re.compile(r"-|\d|\w+=")
# With these, a test runner or a compiler prints what it was asked for.
_WANTS_DATA = re.compile(
    r"-[Es]|-MM?|--co|--collect-only|--fixtures|--markers|--no-?capture|--capture=(?:no|tee-sys)"
    r"|--diff|--dry-?run"
    r"|--?bench.*|--?json|.*[=-]json|json|--durations.*|--just-print|--showConfig|-list"
)
_OWN_WANTS_DATA = {
    "pytest": re.compile(r"-[lqvx]*s.*"),
    "make": re.compile(r"-[BikrRsw]*[np].*"),
    "cmake": re.compile(r"-LA?H?|--system-information"),
    "ctest": re.compile(r"-N"),
}
_SILENT = re.compile(
    r"cd|pushd|popd|export|unset|set|source|\.|echo|printf|true|:|exit|sleep|wait|kill|mkdir|rm|cp"
    r"|mv|touch|chmod|sed|git|for|read|\[\[?|test|set-location"
)
# A program that is handed a log may be one more way to read it.
_NAMES_A_LOG = re.compile(r"\.(?:log|out|jsonl|ndjson)\b|/log/")
# How a build ends, and how a test run does.
_OUTCOME = re.compile(
    r"(?im)^\W*build (?:succe|fail)|\bexited with (?:code |status )?\d|^make(?:\[\d+\])?: \*\*\*"
    r"|^Ran \d+ tests?|^\d+ (?:examples|runs|tests), \d"
)
_TALLY = re.compile(
    r"(?im)\b\d+ (?:tests? |specs? )?(?:passed|passing|failed|failing|failures?)\b"
    r"|^Tests(?: run)?: +\d|^\W+(?:pass|fail) +\d"
)
_COLUMNS = re.compile(r"^[|│]|(?:\s\s|\t|[|,])(?:PASS|FAIL|SKIP|ERROR)\w*(?:\s\s+[^\s\[(]|[\t|,])")
_LINES_TO_LOOK_AT = 5000
# Lines of no known kind, in characters, that a log of an unknown program may hold.
_ROOM_FOR_THE_UNKNOWN = 5000


def is_exempt(command: str, never: Sequence[str]) -> bool:
    """Whether the command asks to see text, or runs one of the command prefixes in `never`."""
    if is_read(command):
        return True
    # A repository can list many thousands.
    split = filter(None, map(str.split, never))
    prefixes = {(shell.name_of(program), *rest) for program, *rest in split}
    lengths = set(map(len, prefixes))
    return any(
        (shell.name_of(word), *stage[at + 1 : at + length]) in prefixes
        for pipeline in shell.pipelines(command)
        for stage in pipeline
        for at, word in enumerate(stage)
        for length in lengths
    )


def is_log(command: str, screen: Screen, findings: LogFindings) -> bool:
    """For a command that is not exempt."""
    programs = _programs(command)
    if _is_document(screen.lines) or any(map(_wants_data, programs)):
        return False
    if programs and all(map(_logs, programs)):
        return True
    handed = command if "<<" in command else " ".join(word for one in programs for word in one)
    if _NAMES_A_LOG.search(handed):
        return False
    # The ending speaks for the last program alone, and an earlier one may have printed data.
    ending = "\n".join(line[:300] for line in findings.lines[-12:] if len(programs) < 2)
    if _OUTCOME.search(ending):
        return True
    return _looks_like_a_log(screen, findings, has_tally=bool(_TALLY.search(ending)))


def only_tests(command: str) -> bool:
    """Then a line such as `Processing order 7` is no step of a build: a test has printed it."""
    programs = _programs(command)
    return bool(programs) and all(map(_tests, programs))


def _programs(command: str) -> list[shell.Words]:
    return [one for one in shell.printers(command) if not _SILENT.fullmatch(shell.name_of(one[0]))]


def _tests(words: shell.Words) -> bool:
    is_script = re.match(r"node --test\b|(?:p?npm|yarn|bun) (?:run )?test\b", " ".join(words[:3]))
    return bool(is_script or _TESTER.fullmatch(shell.name_of(words[0])))


def _logs(words: shell.Words) -> bool:
    program = shell.name_of(words[0])
    if not _RUNNER.fullmatch(program):
        return bool(_LOGGER.fullmatch(program)) or _tests(words)
    leading = _BEFORE_A_TASK | ({"run"} if program in ("npm", "pnpm", "yarn", "bun") else set())
    tasks = [word for word in words[1:] if word not in leading and not _OPTION.match(word)]
    return bool(_TASK.fullmatch(tasks[0])) if tasks else program in ("make", "gmake")


def _wants_data(words: shell.Words) -> bool:
    own = _OWN_WANTS_DATA.get(shell.name_of(words[0]))
    patterns = (own, _WANTS_DATA) if own else (_WANTS_DATA,)
    return _logs(words) and any(pattern.fullmatch(one) for pattern in patterns for one in words)


def _is_document(lines: list[str]) -> bool:
    """One JSON or XML text, or a patch, whichever program printed it."""
    first = lines[0]
    is_json = first in ("{", "[") or (len(lines) == 1 and first.startswith(('{"', "[{", '["')))
    return is_json or first.startswith(("<?xml", "<!DOCTYPE", "diff --git", "--- a/"))


def _looks_like_a_log(screen: Screen, findings: LogFindings, *, has_tally: bool) -> bool:
    """Source code has `except KeyError:` too, so lines below an error prove nothing."""
    has_failed = bool(findings.rows(VERDICT))
    known, below_errors, unknown = screen.redrawn, 0, 0
    in_block = False
    for row, line in enumerate(findings.lines[:_LINES_TO_LOOK_AT]):
        rank = findings.ranks.get(row, MENTION)
        is_grave = rank in (VERDICT, ERROR, WARNING)
        in_block = is_grave or (in_block and is_detail(line))
        is_known = (
            is_routine(line)
            or logged_message(line) is not None
            or (is_grave and not is_detail(line) and len(line) < 1000)
            # A counter is progress, where there is a failure for it to lead up to.
            or (has_failed and findings.counts_on(row))
        )
        size = len(line) * screen.count(row)
        if not has_tally and _COLUMNS.search(line[:300]):
            unknown += size  # a table may have a column that says PASS
        elif is_known:
            known += size
        elif in_block:
            below_errors += size
        else:
            unknown += size
    if known * (10 if has_tally else 3) < unknown + below_errors:
        return False
    explained = known + below_errors
    has_room = unknown <= _ROOM_FOR_THE_UNKNOWN and explained >= unknown
    return has_tally or has_room or explained >= 4 * unknown
