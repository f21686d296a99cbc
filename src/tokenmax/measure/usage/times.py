"""Times as users type them and as reports print them. All are UTC."""

import re
from datetime import UTC, datetime

from tokenmax.timestamps import iso_millis

DAY = 86_400
SECONDS_PER = {"h": 3600, "d": DAY, "w": 7 * DAY}


def iso(time: float) -> str:
    return iso_millis(datetime.fromtimestamp(time, UTC))


def iso_minute(time: float) -> str:
    """2026-10-01 09:00 UTC"""
    return f"{iso(time)[:16].replace('T', ' ')} UTC"


def iso_day(time: float) -> str:
    return iso(time)[:10]


def parse_iso(text: str) -> float:
    """Raises ValueError. Times before 1970 become its start, which every platform can print."""
    moment = datetime.fromisoformat(text.strip().upper())
    time = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if moment.year >= 3000:
        raise ValueError(f"year {moment.year} is out of range")
    return max(time, 0)


def parse_since(text: str, now: float) -> float:
    """An age such as 30d, or an ISO date or time. Raises ValueError."""
    if age := re.fullmatch(r"(\d{1,12}) ?([hdw])", text.strip().lower()):
        return max(now - int(age[1]) * SECONDS_PER[age[2]], 0)
    return parse_iso(text)
