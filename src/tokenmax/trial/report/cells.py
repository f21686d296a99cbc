"""Numbers and yes/no answers as spreadsheets and people spell them."""

import re
from functools import lru_cache

LARGEST = 1e15
_BLANKS = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
_YES = {"true", "t", "yes", "y", "pass", "passed", "wahr", "vrai", "verdadero"}
_NO = {"false", "f", "no", "n", "fail", "failed", "falsch", "faux", "falso"}
_SPELLINGS = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{group} '’]\d{{2,3}})*[{group} '’]\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<exponent>e[-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


@lru_cache(maxsize=4096)
def readings(cell: str, *, whole: bool) -> dict[str, float]:
    """What a cell is worth under each decimal mark that can read it: `1,234` has two readings."""
    if len(cell) < 16 and cell.isdecimal():
        return dict.fromkeys(_SPELLINGS, float(cell))
    bare = re.sub(r"^'?\+?(?:us\$|\$|usd)? ?| ?(?:us\$|\$|usd)$", "", cell.lower())
    found = {}
    for mark, spelling in _SPELLINGS.items():
        parts = spelling.fullmatch(bare) if len(bare) < 50 else None
        if parts and (parts["whole"] or parts["fraction"]):
            digits = re.sub(r"\D", "", parts["whole"])
            value = float(f"{digits}.{parts['fraction'] or 0}{parts['exponent'] or ''}")
            if value <= LARGEST and (value.is_integer() or not whole):
                found[mark] = value
    return found


def yes_or_no(cell: str) -> bool | None:
    """None when the cell is neither."""
    numbers = set(readings(cell, whole=True).values())
    if cell.lower() in _YES or numbers == {1}:
        return True
    return False if cell.lower() in _NO or numbers == {0} else None
