"""A config file may come from a stranger: it holds known choices, or it is refused."""

import json
import re
import tomllib
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import config_schema

from tokenmax.config.checking import File, check
from tokenmax.edits.toml_text import spell
from tokenmax.errors import UserError

PATH, PROJECT = Path("tokenmax.toml"), ("--scope", "project")
SCHEMA = json.loads(config_schema.PATH.read_bytes())
KEYS = File.__struct_encode_fields__
FAULTS = [
    ('mod = "stable"', "unknown key `mod`", "Did you mean `mode`?"),
    ('run = "touch x"', "unknown key `run`", "Valid here: mode, hooks, format, agents"),
    ('mode = "agressive"', "mode: unknown name `agressive`", "`aggressive`"),
    ("mode = 1", "mode: expected one of aggressive, stable", ""),
    ('agents = "claude"', "agents: expected a [list] of some of claude, codex, gemini", ""),
    ('agents = ["claud"]', "agents: unknown name `claud`", "`claude`"),
    ('tools = ["rg; touch x"]', "tools: unknown name", "ast-grep"),
    ('hooks = "touch x"', "hooks: expected true, false", ""),
    ('hooks = { rtk = "touch x" }', "hooks.rtk: expected true or false", ""),
    ("trim = { nevr = [] }", "trim: unknown key `nevr`", "`never`"),
    ("trim.never = [1]", "trim.never: expected", ""),
    ("[levers.claude]\ncompact_at = 200000", "levers.claude: unknown key", "`compact-at`"),
    ('[levers.claude]\ncompact-at = "200k"', "levers.claude.compact-at: expected a number", ""),
    ("[levers.claude]\ncompact-at = 5", "from 100_000 to", ""),
    ('[levers.claude]\nside-model = "$(touch x)"', "side-model: expected one of", ""),
    ("[levers.claude]\nlean = { kep = [] }", "lean: unknown key `kep`", "`keep`"),
    ("[levers.gemini]\ncompact-at = 200000", "levers.gemini: unknown key", "lean"),
    ("[overrides.codex]\ntools = []", "overrides.codex: unknown key `tools`", ""),
    ('format = "1"', "format: expected the number 1", ""),
    ("format = 2\nnovelty = 1", "newer tokenmax", "Upgrade"),
]


@pytest.mark.parametrize(("text", "cause", "hint"), FAULTS)
def test_a_fault_gets_the_key_and_the_way_out_and_the_schema_agrees(text, cause, hint):
    with pytest.raises(UserError) as refusal:
        check(PATH, text.encode(), "project")

    assert refusal.value.message.startswith("tokenmax.toml")
    assert cause in refusal.value.message
    assert hint in refusal.value.hint
    assert not jsonschema.Draft7Validator(SCHEMA).is_valid(tomllib.loads(text))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"[prices.x]\ninput = 1", "prices: not allowed"),
        (b"\nmode = stable", "tokenmax.toml:2: invalid TOML"),
        ("mode = 'stable'".encode("utf-16"), "UTF-16"),
        (b"#" * 300_000, "larger than 256 KB"),
    ],
    ids=["prices", "syntax", "UTF-16", "size"],
)
def test_a_faulty_file_stops_every_write_but_uninstall(machine, data, cause):
    machine.run("install", "codex", *PROJECT)
    path = machine.write(machine.project / "tokenmax.toml", data)
    before = machine.snapshot(state=True)

    for words in (["install"], ["tune", "--set", "lean"], ["status", "--check"]):
        error = machine.json(*words, *PROJECT, code=1)["error"]
        assert cause in error
        assert str(path) in error
    assert machine.snapshot(state=True) == before
    machine.run("uninstall", "all", *PROJECT)
    assert list(machine.project.iterdir()) == [path]


def test_nothing_in_a_projects_file_is_applied_unasked(machine):
    machine.write(machine.project / "tokenmax.toml", 'mode = "aggressive"\n')
    before = machine.snapshot(state=True)

    for command in ("status", "doctor", "diff"):
        machine.run(command, *PROJECT)
    assert machine.json("status", *PROJECT)["agents"] == {}
    assert machine.snapshot(state=True) == before
    assert machine.json("install")["mode"] == "stable"


def test_a_projects_file_is_not_written_through_a_link_that_leads_out(machine):
    (machine.project / "tokenmax.toml").symlink_to(machine.home / "elsewhere")

    assert "out of the project" in machine.json("install", "--save", *PROJECT, code=1)["error"]
    assert not (machine.home / "elsewhere").exists()


def test_a_file_as_people_save_it_means_the_same():
    clean = b'agents = ["claude", "codex"]\nmode = "aggressive"\ntools = ["rg"]\n'
    typed = b"\xef\xbb\xbf\r\n agents=['Codex','claude',]\r\nmode='Aggressive'\r\ntools=['ripgrep']"

    assert check(PATH, typed, "project") == check(PATH, clean, "project")


words = st.sampled_from([*KEYS, "claude", "codex", "lean", "keep", "rtk", "never", "quiet-skills"])
values = st.recursive(
    words | st.booleans() | st.integers(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
)


@given(st.sampled_from([*KEYS, "levers.claude", "levers.claude.lean", "overrides.codex"]), values)
def test_any_value_is_taken_or_refused_in_words(key, value):
    with suppress(UserError):
        config = check(PATH, f"{key} = {spell(value)}".encode(), "user")
        assert config is None or set(config.agents) <= {"claude", "codex", "gemini", "opencode"}


def test_the_published_schema_is_that_of_the_code():
    assert json.loads(config_schema.generated()) == SCHEMA, "run tests/support/config_schema.py"
    assert set(SCHEMA["properties"]) == set(KEYS)


def test_the_manuals_files_are_valid_and_it_names_every_key():
    page = (Path(__file__).parents[2] / "docs/teams.md").read_text("utf-8")
    examples = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)

    assert examples
    for example in examples:
        assert check(PATH, example.encode(), "user")
        jsonschema.validate(tomllib.loads(example), SCHEMA)
    assert [key for key in KEYS if f"| `{key}" not in page] == []
