"""Whatever is typed, a lever's value is refused, or is written and read back as it was meant."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from tokenmax.errors import UserError
from tokenmax.recipes import AGENTS
from tokenmax.recipes.levers import levers_of

LEVERS = st.sampled_from([lever for agent in AGENTS for lever in levers_of(agent).values()])
TYPED = st.one_of(
    st.none(),
    st.text(),
    st.integers(0, 250_000).map(lambda number: str(number * 4)),
    st.sampled_from(["1H", "Low", "haiku", "us.anthropic.claude-x[1m]", "keep:tree,init", "b, a"]),
)
STORED = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["keep", "x"]), inner),
    max_leaves=4,
)


@given(LEVERS, TYPED)
def test_what_is_accepted_survives_its_spelling_and_its_setting(lever, text):
    with suppress(UserError):
        value = lever.parsed(text)
        _, equals, spelled = lever.spelled(value).partition("=")
        assert lever.parts(lever.parsed(spelled if equals else None)) == lever.parts(value)
        if lever.main:
            assert lever.value_of(lever.content(lever.main, value)) == value


@given(LEVERS, STORED)
def test_any_value_in_a_file_is_read_or_refused_without_a_crash(lever, found):
    with suppress(UserError):
        assert lever.checked(lever.checked(found)) == lever.checked(found)
    if lever.sets:
        assert lever.spelled(lever.value_of(found)).startswith(lever.name)


def test_an_unknown_feature_is_quoted_as_it_was_typed(machine):
    assert "not 'keep:nope'." in machine.run("tune", "--set", "lean=keep:nope", code=1).stderr
