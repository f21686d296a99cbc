"""Whatever the file's spelling, what is written reads back, and the comments stay."""

import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tokenmax.config.checking import check
from tokenmax.config.choices import Choices, Config
from tokenmax.config.writing import written

PATH = Path("tokenmax.toml")
LEVERS = {
    "claude": {
        "compact-at": st.sampled_from([150_000, 200_000]),
        "lean": st.sampled_from([True, {"keep": ["workflows"]}]),
    },
    "codex": {"compact-at": st.just(200_000), "standard-tier": st.just(True)},
    "gemini": {"lean": st.just(True)},
}


choices = st.builds(
    lambda mode, hooks: Choices(mode, *hooks),
    st.sampled_from(["stable", "aggressive"]),
    st.sampled_from([(True, None), (True, True), (True, False), (False, None)]),
)
levers = {name: st.fixed_dictionaries({}, optional=it).filter(bool) for name, it in LEVERS.items()}
configs = st.builds(
    lambda *fields: Config(PATH, *fields),
    st.fixed_dictionaries({}, optional=dict.fromkeys(LEVERS, choices)),
    st.sampled_from([None, (), ("rg",), ("rtk", "rg")]),
    st.fixed_dictionaries({}, optional=levers),
    st.booleans(),
)
FILES = [
    "",
    "# only\n[trim] # a\nnever = ['make'] # b",
    """# ours
agents = [ # a
  "claude", # b
  "Codex",
] # c
mode = 'Aggressive' # d
tools = ["ripgrep"] # e

# f
[hooks] # g
rtk = false # h

[levers.claude] # i
# j
compact-at = 200000 # k
[levers.claude.lean]
keep = ["workflows"] # l
[levers.gemini]
lean = true
[overrides.gemini.hooks]
""",
    """hooks.rtk = true # a
rename-command = false
levers = { claude = { lean = true }, codex.compact-at = 200_000, gemini.lean = false } # b
overrides.codex = { mode = "stable", hooks = false } # c
""",
    'mode = "aggressive"\n[hooks]\n[overrides.claude]\nmode = "aggressive"\nhooks = true\n',
]
files = st.none() | st.builds(
    lambda bom, text, newline: (bom + text.replace("\n", newline)).encode(),
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from(FILES),
    st.sampled_from(["\n", "\r\n"]),
)


def comments(data):
    return set(re.findall(rb"#[^\r\n]*", data or b""))


@given(files, st.lists(configs, min_size=1, max_size=3))
@settings(max_examples=400)
def test_what_is_written_reads_back(data, series):
    for config in series:
        before, data = data, written(data, config, "project")

        assert check(PATH, data, "project").with_optional(config.agents)[:5] == config[:5]
        assert comments(before) <= comments(data)
        assert written(data, config, "project") == data


@given(files.filter(lambda data: data and b"claude" in data))
def test_the_same_choices_change_no_byte(data):
    assert written(data, check(PATH, data, "project"), "project") == data
