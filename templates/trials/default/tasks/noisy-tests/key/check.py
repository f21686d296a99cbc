"""Tries the rules on invoices that the workspace has never seen."""

import itertools
import sys
from datetime import date

from build import right_total

sys.path.append(".")
from billing.invoice import total

for case in itertools.product(
    [5, 1025, 1999],
    [1, 9, 10, 49, 50, 199, 200],
    [date(2027, 2, 28), date(2032, 2, 3), date(2027, 6, 16), date(2027, 1, 1)],
    ["DE", "jp", "Nz", "US"],
):
    assert total(*case) == right_total(*case), case
