"""The exact checks. Each works out what is right from the inputs alone, never from a tool."""

import ast
import fnmatch
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from tokenmax.edits.base import as_text, encode
from tokenmax.report.formats import some

# Path to text. Bytes that are not UTF-8 are held as surrogates, so they compare exactly too.
Files = Mapping[str, str]
Text = Annotated[str, Meta(min_length=1, description="text that is not empty")]
Positive = Annotated[int, Meta(ge=1, description="a whole number from 1 up")]


class InvalidTask(Exception):
    """The task can give no figure. The message says why."""


class Reference(NamedTuple):
    """What a right output holds.

    `faults(output, files afterwards)` is empty for a right one. An answer to the task's question
    names all of `key` and none of `decoys`. `variables` go into the commands' environment.
    """

    items: int
    faults: Callable[[str, Files], list[str]]
    key: Sequence[str] = ()
    decoys: Sequence[str] = ()
    variables: Mapping[str, str] = {}


class Check(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    pass


class Paths(Check, frozen=True, tag="paths"):
    """The output is the paths of the inputs that match `pattern`, one a line, and no others."""

    pattern: Text

    def __post_init__(self) -> None:
        require_regex(self.pattern)

    def reference(self, files: Files, raw: str) -> Reference:
        wanted = {path for path, text in files.items() if re.search(self.pattern, text, re.M)}

        def faults(output: str, after: Files) -> list[str]:
            found = {line.removeprefix("./") for line in split_lines(output) if line}
            return _fault("missing", wanted - found) + _fault("not expected", found - wanted)

        return Reference(len(wanted), faults, *_named_files(wanted, files))


class Lines(Check, frozen=True, tag="lines"):
    """The output is `count` lines of `file`, from a line number or the first line with a text."""

    file: Text
    start: Positive | Text
    count: Positive

    def reference(self, files: Files, raw: str) -> Reference:
        if self.file not in files:
            raise InvalidTask(f"{self.file} is not among the inputs")
        lines = split_lines(files[self.file])
        if isinstance(self.start, int):
            first = self.start
        else:
            first = next((n for n, line in enumerate(lines, 1) if self.start in line), 0)
        last = first + self.count - 1
        if not first or last > len(lines):
            raise InvalidTask(f"{self.file} has no {self.count} lines from {self.start!r}")
        name = PurePosixPath(self.file).name.lower()

        def faults(output: str, after: Files) -> list[str]:
            shown = split_lines(output)
            header, passage = shown[: -self.count], shown[-self.count :]
            # Above the passage there may only be a short header that names the file.
            if len(shown) < self.count or (
                header and (len(header) > 3 or name not in header[0].lower())
            ):
                return [f"{len(shown)} lines, not {self.count}"]
            wrong = [
                f"line {number}"
                for number, line in enumerate(passage, first)
                if not re.fullmatch(rf"( *{number}[:\t] ?)?{re.escape(lines[number - 1])}", line)
            ]
            return _fault("differs", wrong)

        variables = {"FIRST": str(first), "LAST": str(last), "COUNT": str(self.count)}
        return Reference(self.count, faults, variables=variables)


class Matches(Check, frozen=True, tag="matches"):
    """The output is each line that matches `pattern`, or that is part of a Python `call`.

    Lines come with their path and number, as grep prints them. `context` allows other true lines.
    """

    pattern: Text | None = None
    call: Text | None = None
    context: bool = False

    def __post_init__(self) -> None:
        _require_one_selector(self.pattern, self.call)

    def reference(self, files: Files, raw: str) -> Reference:
        lines = {path: split_lines(text) for path, text in files.items()}
        wanted = {
            (path, number, lines[path][number - 1])
            for path in files
            for number in self._line_numbers(path, files[path])
        }

        def is_context(path: str, number: int, text: str) -> bool:
            return self.context and lines.get(path, [])[number - 1 : number] == [text]

        def faults(output: str, after: Files) -> list[str]:
            found = set(_grep_lines(output, files))
            missing = [f"{path}:{number}" for path, number, _ in wanted - found]
            extra = [f"{line[0]}:{line[1]}" for line in found - wanted if not is_context(*line)]
            return _fault("missing", missing) + _fault("not expected", extra)

        return Reference(len(wanted), faults, *_named_files({line[0] for line in wanted}, files))

    def _line_numbers(self, path: str, text: str) -> Iterator[int]:
        if self.pattern:
            numbered = enumerate(split_lines(text), 1)
            yield from (number for number, line in numbered if re.search(self.pattern, line))
        else:
            for node in _python_calls(path, text, self.call):
                yield from range(node.lineno, (node.end_lineno or node.lineno) + 1)


class Signal(Check, frozen=True, tag="signal"):
    """The output keeps the signal and has none of the noise.

    The signal is the texts in `keep`, and what `keep_matching` (or its group) finds in the raw
    input. `drop` holds the patterns of the noise. Both must be in the raw input.
    """

    keep: tuple[Text, ...] = ()
    keep_matching: Text | None = None
    drop: tuple[Text, ...] = ()

    def __post_init__(self) -> None:
        if not (self.keep or self.keep_matching):
            raise ValueError("give `keep` or `keep_matching`, or an empty output would pass")
        for pattern in (self.keep_matching or "", *self.drop):
            require_regex(pattern)

    def reference(self, files: Files, raw: str) -> Reference:
        absent = [text for text in self.keep if not mentions(raw, text)]
        absent += [pattern for pattern in self.drop if not re.search(pattern, raw, re.M)]
        if absent:
            raise InvalidTask(_fault("not in the raw input", absent)[0])
        wanted = set(self.keep)
        if self.keep_matching:
            hits = re.finditer(self.keep_matching, raw, re.M)
            matched = {hit[hit.lastindex or 0] for hit in hits} - {""}
            wanted = wanted | matched if matched else set()

        def faults(output: str, after: Files) -> list[str]:
            lost = [text for text in wanted if not mentions(output, text)]
            noise = [pattern for pattern in self.drop if re.search(pattern, output, re.M)]
            return _fault("signal lost", lost) + _fault("noise kept", noise)

        return Reference(len(wanted), faults, sorted(wanted))


class Rewrite(Check, frozen=True, tag="rewrite"):
    """Each match of `pattern`, or the name in each Python `call`, has become `replacement`.

    Every other byte is unchanged. `only` limits the rewrite to the paths that match its globs.
    """

    replacement: str
    pattern: Text | None = None
    call: Text | None = None
    only: tuple[Text, ...] = ("*",)

    def __post_init__(self) -> None:
        _require_one_selector(self.pattern, self.call)
        if self.pattern:
            try:
                re.sub(self.pattern, self.replacement, "")
            except (re.error, IndexError) as error:
                raise ValueError(f"`replacement` does not fit `pattern`: {error}") from None

    def reference(self, files: Files, raw: str) -> Reference:
        wanted, total = dict(files), 0
        for path, text in files.items():
            if any(fnmatch.fnmatchcase(path, glob) for glob in self.only):
                wanted[path], count = self._rewrite(path, text)
                total += count
        changed = {path for path in files if wanted[path] != files[path]}

        def faults(output: str, after: Files) -> list[str]:
            wrong = {path for path in files if after.get(path) != wanted[path]}
            skipped = {path for path in wrong if after.get(path) == files[path]}
            return _fault("not rewritten", skipped) + _fault("wrongly rewritten", wrong - skipped)

        return Reference(total if changed else 0, faults, *_named_files(changed, files))

    def _rewrite(self, path: str, text: str) -> tuple[str, int]:
        if self.pattern:
            return re.subn(self.pattern, self.replacement, text, flags=re.M)
        # ast counts columns in bytes. Going backwards keeps the earlier positions true.
        lines = encode(text).splitlines(keepends=True)
        names = [node.func for node in _python_calls(path, text, self.call)]
        for name in sorted(names, key=lambda node: (node.lineno, node.col_offset), reverse=True):
            first, last = name.lineno - 1, (name.end_lineno or name.lineno) - 1
            before, after = lines[first][: name.col_offset], lines[last][name.end_col_offset :]
            lines[first : last + 1] = [before + encode(self.replacement) + after]
        return as_text(b"".join(lines)), len(names)


AnyCheck = Paths | Lines | Matches | Signal | Rewrite


def split_lines(text: str) -> list[str]:
    """As grep and sed count them: `str.splitlines` would also break at a form feed."""
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def mentions(text: str, item: str) -> bool:
    """Whether `item` stands in `text` whole: `events.py` is not in `base_events.py`."""
    # The plain search first, because a pattern that starts with a look-behind is slow.
    start = text.find(item)
    whole = re.compile(rf"(?!(?<=\w)\w){re.escape(item)}(?!(?<=\w)\w)")
    return start >= 0 and whole.search(text, start) is not None


def require_regex(pattern: str) -> None:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None


def _require_one_selector(pattern: str | None, call: str | None) -> None:
    if (pattern is None) == (call is None):
        raise ValueError("give either `pattern` or `call`")
    require_regex(pattern or "")


def _python_calls(path: str, text: str, name: str | None) -> list[ast.Call]:
    if not path.endswith(".py"):
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(encode(text))
    except (SyntaxError, ValueError, RecursionError) as error:
        raise InvalidTask(f"{path} does not parse as Python: {error}") from None
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [node for node in calls if ast.unparse(node.func) == name]


def _grep_lines(output: str, paths: Collection[str]) -> Iterator[tuple[str, int, str]]:
    """Read `path:7:text`, `path-7-text`, and `7:text` below a path. Anything else is line 0."""
    heading = next(iter(paths)) if len(paths) == 1 else ""
    for line in split_lines(output):
        line = line.removeprefix("./")
        marks = re.finditer(r"(?=([:-](\d{1,9})[:-]))", line)
        if line in paths:
            heading = line
        elif mark := next((m for m in marks if line[: m.start()] in paths), None):
            yield line[: mark.start()], int(mark[2]), line[mark.end(1) :]
        elif bare := re.match(r"(\d{1,9})[:-]", line):
            yield heading, int(bare[1]), line[bare.end() :]
        elif line not in ("", "--"):
            yield "", 0, line


def _named_files(wanted: Collection[str], paths: Collection[str]) -> tuple[list[str], list[str]]:
    """The key and decoys for "which files?". An answer may leave out the folders."""
    names = {PurePosixPath(path).name for path in wanted}
    return sorted(names), sorted({PurePosixPath(path).name for path in paths} - names)


def _fault(fault: str, items: Collection[str]) -> list[str]:
    return [f"{fault}: {some(sorted(items), 3)}"] if items else []
