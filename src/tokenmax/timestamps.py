"""Times as the JSON contract spells them."""

from datetime import datetime


def iso_millis(utc: datetime) -> str:
    """2026-10-01T09:00:00.000Z"""
    return utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")
