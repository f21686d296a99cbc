"""The table of fates, over every case."""

from itertools import product

from tokenmax.engine.plan.changes import State
from tokenmax.engine.plan.fates import TABLE, Fate, Stance, Wish, fate_of
from tokenmax.recipes.recipe import SETTINGS

KINDS = ("block", "file", "hook", "json_value", "json_item", "toml_key")
CASES = list(product(KINDS, State, Wish, Stance))
CHANGING = (Fate.WRITE, Fate.REPLACE, Fate.REMOVE)


def test_every_row_decides_some_case():
    def first_row(case):
        cells = (zip(case, row, strict=False) for row in TABLE)
        return [all(not cell or value in cell for value, cell in row) for row in cells].index(True)

    assert set(map(first_row, CASES)) == set(range(len(TABLE)))


def test_what_the_user_wrote_changes_only_by_force_or_repair():
    for kind, state, wish, stance in CASES:
        keeps_edits = kind in SETTINGS or stance is Stance.YIELD
        is_theirs = state is State.FOREIGN or (state is State.EDITED and keeps_edits)
        if is_theirs and stance is not Stance.FORCE:
            assert fate_of(kind, state, wish, stance) not in CHANGING
