"""Writes 400 invoices, of which four meet a fault: one each."""

import calendar
import random
from datetime import date
from pathlib import Path

FAULTY = {
    131: (1015, 1, date(2027, 3, 1), "JP"),
    187: (1200, 3, date(2028, 2, 10), "US"),
    214: (900, 50, date(2027, 5, 1), "FR"),
    266: (2500, 4, date(2027, 9, 1), "nz"),
}


def right_total(price, seats, start, country):
    def share(cents, top, bottom):
        return (2 * cents * top + bottom) // (2 * bottom)

    length = calendar.monthrange(start.year, start.month)[1]
    base = share(price * seats, length - start.day + 1, length)
    off = 20 if seats >= 200 else 12 if seats >= 50 else 5 if seats >= 10 else 0
    net = base - share(base, off, 100)
    tax = {"DE": 19, "FR": 20, "JP": 10, "NZ": 15}.get(country.upper(), 0)
    return net + share(net, tax, 100)


if __name__ == "__main__":
    pick = random.Random(1).choice
    rows = ["invoice,seat_price,seats,start,country,total"]
    for number in range(400):
        start = date(2027, pick([1, 3, 5, 7, 8, 10, 12]), pick(range(1, 29)))
        sound = (pick([31000, 62000]), pick([1, 4, 12, 75, 300]), start, pick(["FR", "JP", "US"]))
        case = FAULTY.get(number, sound)
        rows.append(",".join(map(str, [f"INV-{number:04}", *case, right_total(*case)])))
    Path("tests").mkdir()
    Path("tests/invoices.csv").write_text("\n".join(rows) + "\n")
