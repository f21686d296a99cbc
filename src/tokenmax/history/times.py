"""Times as users type them and as reports print them. A `zone` of None is the machine's own."""

import re
import zoneinfo
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

from tokenmax.timestamps import iso_millis

DAY = 86_400
WEEK = 7 * DAY
EPOCH = date(1970, 1, 1)
SECONDS_PER = {"h": 3600, "d": DAY, "w": WEEK}

Zone = tzinfo | None


def iso(time: float) -> str:
    return iso_millis(datetime.fromtimestamp(time, UTC))


def iso_or_none(time: float | None) -> str | None:
    return None if time is None else iso(time)


def iso_minute(time: float, zone: Zone) -> str:
    """2026-10-01 09:00 UTC"""
    return f"{datetime.fromtimestamp(time, zone):%Y-%m-%d %H:%M} {zone or 'local time'}"


def iso_day(time: float, zone: Zone = UTC) -> str:
    return datetime.fromtimestamp(time, zone).date().isoformat()


def clock_days(time: float, zone: Zone) -> float:
    """Days since 1970, by the clocks of that zone."""
    return datetime.fromtimestamp(time, zone).replace(tzinfo=UTC).timestamp() / DAY


def midnight(day: date, zone: Zone) -> float:
    """When that day starts."""
    return _unix(datetime(day.year, day.month, day.day), zone)


def parse_iso(text: str, zone: Zone = UTC) -> float:
    """Raises ValueError. `zone` is for a time that names none."""
    return _unix(datetime.fromisoformat(text.strip().upper()), zone)


def parse_since(text: str, now: float, zone: Zone = UTC) -> float:
    """The start of what an age (30d), a month, a date or an ISO time names. Raises ValueError."""
    return _period(text, now, zone)[0]


def parse_until(text: str, now: float, zone: Zone = UTC) -> float:
    """The end of the same, so that a date takes in its whole day."""
    return _period(text, now, zone)[1]


def parse_zone(text: str) -> Zone:
    """An IANA name in any letter case, an offset such as +02:00, or `local`. Raises ValueError."""
    name = text.strip().lower().replace(" ", "_")
    if name in ("utc", "local"):
        return UTC if name == "utc" else None
    if offset := re.fullmatch(r"(?:utc|gmt)?([+-])(\d\d?)(?::?([0-5]\d))?", name):
        shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(shift if offset[1] == "+" else -shift)
    try:
        return zoneinfo.ZoneInfo(text)
    except (LookupError, ValueError, OSError):
        # Slow, for it opens every zone's file.
        known = {each.lower(): each for each in zoneinfo.available_timezones()}
    if name not in known:
        raise ValueError(f"no time zone is called {text}")
    return zoneinfo.ZoneInfo(known[name])


def _period(text: str, now: float, zone: Zone) -> tuple[float, float]:
    text = text.strip().lower()
    if age := re.fullmatch(r"(\d{1,12}) ?([hdw])", text):
        time = max(now - int(age[1]) * SECONDS_PER[age[2]], 0)
        return time, time
    # Only with the year first is the order of month and day beyond doubt.
    parts = re.fullmatch(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?", text)
    if not (parts := parts or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text)):
        time = parse_iso(text, zone)
        return time, time
    first = date(int(parts[1]), int(parts[2]), int(parts[3] or 1))
    start = midnight(first, zone)
    following = first + timedelta(1) if parts[3] else (first + timedelta(31)).replace(day=1)
    return start, midnight(following, zone)


def _unix(moment: datetime, zone: Zone) -> float:
    """Times before 1971 become the start of 1970, which every platform can print."""
    if moment.year >= 3000:
        raise ValueError(f"year {moment.year} is out of range")
    if moment.year <= 1970:
        return 0
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
