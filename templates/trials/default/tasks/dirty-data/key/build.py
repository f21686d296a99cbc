"""Writes a sales export whose odd rows start late."""

import csv
import random
from collections import Counter

SHOPS = ["bergen", "cork", "ghent", "lyon", "porto", "tartu"]


def write_export(path, seed):
    """Returns the true totals."""
    dice = random.Random(seed)
    sales = {}
    with open(path, "w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["sale", "shop", "amount"])
        for number in range(3000):
            sale, shop, cents = number, dice.choice(SHOPS), dice.randrange(100, 400_000)
            name, amount = shop, f"{cents / 100:.2f}"
            oddity = dice.randrange(120) if number > 900 else None
            if oddity == 0:
                name = f" {shop.title()} "
            elif oddity == 1:
                amount = f"{cents / 100:,.2f}"
            elif oddity == 2:
                amount = f"EUR {amount}"
            elif oddity == 3:
                amount, cents = f"({amount})", -cents
            elif oddity == 4:
                amount, cents = "VOID", 0
            elif oddity == 5:
                sale = dice.randrange(900)
            rows.writerow([f"S{sale:05}", name, amount])
            sales[sale] = (shop, cents)
    totals = Counter()
    for shop, cents in sales.values():
        totals[shop] += cents
    return totals


if __name__ == "__main__":
    write_export("sales.csv", seed=3)
