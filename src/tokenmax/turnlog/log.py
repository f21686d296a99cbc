"""Reads clawback's turn logs: one JSON object a line."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, TextIO

import msgspec

from tokenmax.errors import UserError
from tokenmax.history.pricing.prices import Tokens
from tokenmax.timestamps import iso_millis

PASSTHROUGH, TREATMENT, PING = ARMS = ("passthrough", "treatment", "treatment-ping")
SUFFIXES = (".ndjson", ".jsonl")
# A record takes under a kilobyte.
MAX_LINE = 1_000_000
EPOCH = datetime.fromtimestamp(0, UTC)

_Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)] | None
_Detail = int | float | str | None


class _CacheWrites(msgspec.Struct, gc=False):
    ephemeral_5m_input_tokens: _Count = None
    ephemeral_1h_input_tokens: _Count = None


class _Usage(msgspec.Struct, gc=False):
    input_tokens: _Count = None
    cache_read_input_tokens: _Count = None
    cache_creation_input_tokens: _Count = None
    output_tokens: _Count = None
    cache_creation: _CacheWrites | None = None

    def tokens(self) -> Tokens:
        """Writes last five minutes unless the record says an hour."""
        split = self.cache_creation or _CacheWrites()
        hour, written = split.ephemeral_1h_input_tokens or 0, self.cache_creation_input_tokens
        if written is None:
            written = hour + (split.ephemeral_5m_input_tokens or 0)
        hour = min(hour, written)
        fresh, read = self.input_tokens or 0, self.cache_read_input_tokens or 0
        return Tokens(fresh, read, written - hour, hour, self.output_tokens or 0)


class Line(msgspec.Struct, rename="camel", gc=False):
    arm: str | None = None
    ts: str | None = None
    session_key: str | None = None
    system_stable_key: str | None = None
    model: str | None = None
    usage: _Usage | None = None
    pair_seq: _Detail = None
    ttl_mode: _Detail = None
    cadence_mode: _Detail = None
    thinking_budget: _Detail = None
    http_status: _Detail = None
    wall_ms: _Detail = None
    ttft_ms: _Detail = None
    clawback_version: _Detail = None


class LoggedRequest(msgspec.Struct, gc=False):
    """A turn or a ping. Pricing and `timeline.place` fill in the fields that have defaults."""

    line: Line
    profile: str
    arm: str
    ms: int  # Unix time
    tokens: Tokens
    usd: float | None = None
    gap_ms: int | None = None
    bucket: str = "first"
    pings: int = 0  # since the previous turn
    pings_usd: float = 0.0
    ms_since_ping: int | None = None

    @property
    def billable(self) -> int:
        return self.tokens.input + self.tokens.cache_write

    @property
    def hit_rate(self) -> float | None:
        context = self.tokens.context
        return self.tokens.cache_read / context if context else None


class Log(msgspec.Struct):
    path: Path
    profile: str
    requests: list[LoggedRequest] = []
    skipped: Counter[str] = msgspec.field(default_factory=Counter)  # lines, by cause
    first_skipped: int = 0


def find(paths: Sequence[Path], labelled: Sequence[tuple[str, Path]]) -> list[Log]:
    """The logs, still unread, each once. A profile is its label, else the file's stem."""
    logs: dict[Path, Log] = {}
    for label, path in [*labelled, *(("", path) for path in paths)]:
        files = [path]
        if path.is_dir():
            files = sorted(
                file
                for file in path.iterdir()
                if file.suffix.lower() in SUFFIXES and not file.name.startswith("._")
            )
        if not files:
            raise UserError(
                f"{path} holds no .ndjson or .jsonl file.",
                "Name the file that the proxy's --turn-log wrote, or its folder.",
            )
        for file in files:
            logs.setdefault(file.resolve(), Log(file, label or file.stem))
    return sorted(logs.values(), key=lambda log: (log.profile, log.path))


def read(log: Log) -> None:
    decode = msgspec.json.Decoder(Line, strict=False).decode
    with log.path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, raw in enumerate(_lines(file), 1):
            # Joined files have a byte-order mark in the middle.
            if not (raw := raw.lstrip("\ufeff").strip()):
                continue
            try:
                found = _request(decode(raw), log.profile)
            except msgspec.ValidationError:
                found = "a value of the wrong kind"
            except (ValueError, RecursionError):
                found = "not JSON in UTF-8"
            if isinstance(found, LoggedRequest):
                log.requests.append(found)
            else:
                log.skipped[found] += 1
                log.first_skipped = log.first_skipped or number


def _lines(file: TextIO) -> Iterator[str]:
    """Of an overlong line only the start, which then fails to parse."""
    while line := file.readline(MAX_LINE):
        yield line
        while len(line) == MAX_LINE and not line.endswith("\n"):
            line = file.readline(MAX_LINE)


def _request(line: Line, profile: str) -> LoggedRequest | str:
    """The request, or why the line is none."""
    arm = (line.arm or "").strip().lower()
    if arm not in ARMS:
        return "an unknown arm" if arm else "no arm"
    try:
        time = datetime.fromisoformat((line.ts or "").strip().upper())
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return "no ISO time in ts"
    # An error has no usage and cost nothing. A usage without this count was not recorded whole.
    if line.usage and line.usage.input_tokens is None:
        return "a usage whose input_tokens is null or missing"
    ms = (time - EPOCH) // timedelta(milliseconds=1)
    return LoggedRequest(line, profile, arm, ms, line.usage.tokens() if line.usage else Tokens())


def iso(ms: int) -> str:
    return iso_millis(EPOCH + timedelta(milliseconds=ms))
