"""Which of Codex's two files our hooks go into, and what becomes of its trust in the user's."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenmax.edits.json_entry import canonical
from tokenmax.edits.toml_hook import TomlHook
from tokenmax.edits.toml_key import TomlKey

CONFIG, HOOKS = ".codex/config.toml", ".codex/hooks.json"


def group(command):
    return {"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}


def table(command, event="PreToolUse"):
    return (
        f'[[hooks.{event}]]\nmatcher = "Bash"\n\n'
        f'[[hooks.{event}.hooks]]\ntype = "command"\ncommand = "{command}"\n'
    )


@pytest.fixture
def machine(machine):
    machine.add_real("rtk", "tokenmax")
    (machine.home / ".codex").mkdir()
    return machine


def install(machine, *flags):
    return machine.json("install", "codex", "--mode", "aggressive", *flags)


def commands(machine, name):
    if not (machine.home / name).exists():
        return []
    events = (tomllib if name == CONFIG else json).loads(machine.read(name).decode())["hooks"]
    groups = [it for event, found in events.items() if event != "state" for it in found]
    return sorted(it["hooks"][0]["command"].split("tokenmax ")[-1].split(" 2>")[0] for it in groups)


OURS = ["hook guard rtk hook codex", "hook rescue codex"]


@pytest.mark.real
def test_ours_join_the_users_in_config_toml_and_leave_no_trace(machine):
    machine.write(CONFIG, f'model = "x"\n{table("mine")}\n[tui]\ntheme = "dark"')
    before = machine.snapshot()

    install(machine)
    assert (commands(machine, CONFIG), commands(machine, HOOKS)) == ([*OURS, "mine"], [])
    assert install(machine)["changed_files"] == []
    install(machine, "--no-rtk-hook")
    assert commands(machine, CONFIG) == [OURS[1], "mine"]

    machine.run("uninstall", "codex")
    assert machine.snapshot() == before


@pytest.mark.real
@pytest.mark.parametrize("has_records", [True, False])
def test_repair_moves_ours_to_where_the_user_has_since_put_theirs(machine, has_records):
    install(machine)
    machine.write(CONFIG, machine.read(CONFIG).decode() + table("mine"))
    if not has_records:
        (machine.home / ".tokenmax").rename(machine.tmp / "state")

    machine.run("repair", "codex")

    assert (commands(machine, CONFIG), commands(machine, HOOKS)) == ([*OURS, "mine"], [])


@pytest.mark.real
@pytest.mark.parametrize("has_both_files", [True, False])
def test_the_users_own_rtk_hook_in_config_toml_gets_no_twin(machine, has_both_files):
    machine.write(CONFIG, table("rtk hook codex"))
    if has_both_files:
        machine.write(HOOKS, json.dumps({"hooks": {"Stop": [group("mine")]}}))

    install(machine)

    found = commands(machine, CONFIG) + commands(machine, HOOKS)
    assert [command for command in found if "rtk" in command] == ["rtk hook codex"]
    assert found.count(OURS[1]) == 1


@pytest.mark.real
def test_hooks_written_as_inline_tables_are_left_alone(machine):
    text = 'hooks = { Stop = [{ hooks = [{ type = "command", command = "mine" }] }] }\n'
    machine.write(CONFIG, text)

    install(machine)

    assert text in machine.read(CONFIG).decode()
    assert commands(machine, HOOKS) == OURS


def trust_record(machine, place):
    key = f"{machine.home / HOOKS}:pre_tool_use:{place}"
    record = f'\n[hooks.state.{json.dumps(key)}]\ntrusted_hash = "sha256:00"\n'
    machine.write(CONFIG, machine.read(CONFIG).decode() + record)


@pytest.mark.real
@pytest.mark.parametrize("is_trusted", [True, False])
@pytest.mark.parametrize(
    "command",
    ["uninstall codex", "install codex --mode stable", "install codex --no-rtk-hook", "rollback"],
)
def test_a_trusted_hook_that_moves_when_ours_goes_is_named(machine, command, is_trusted):
    install(machine)
    settings = json.loads(machine.read(HOOKS))
    settings["hooks"]["PreToolUse"].append(group("mine"))
    machine.write(HOOKS, json.dumps(settings))
    if is_trusted:
        trust_record(machine, "1:0")

    warnings = machine.json(*command.split())["warnings"]

    assert any("Your own PreToolUse hook" in text for text in warnings) == is_trusted


@pytest.mark.real
def test_a_hook_whose_text_has_changed_must_be_trusted_again(machine):
    install(machine)
    trust_record(machine, "0:0")

    pending = machine.json("status")["agents"]["codex"]["pending"]

    assert "trust it again" in pending["rtk hook"]
    assert "again" not in pending["rescue hook"]


PARTS = [
    (TomlHook(("hooks", "PreToolUse"), "ours"), canonical(group('"ours" \\ $HOME'))),
    (TomlHook(("hooks", "PostToolUse"), "ours"), canonical(group("ours too"))),
    (TomlKey(("cap",)), "2000"),
    (TomlKey(("features", "goals")), "false"),
]
PIECES = [
    *("\n", "# [[hooks.PreToolUse]]\n", "[tui] # mine\na = '''\n[[hooks.PreToolUse]]\n'''\n"),
    *(table("mine"), table("later", "PostToolUse"), '[hooks.state."a:0:0"]\nenabled = true\n'),
]


@given(
    st.lists(st.sampled_from(PIECES), unique=True),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff"]),
    st.booleans(),
    st.permutations(PARTS),
    st.permutations(PARTS),
)
def test_taking_out_what_was_put_in_any_order_gives_the_same_bytes(
    pieces, newline, bom, is_ended, put, taken
):
    text = "".join(pieces) if is_ended else "".join(pieces).removesuffix("\n")
    original = data = (bom + text.replace("\n", newline)).encode()
    facts = {}
    for edit, content in put:
        data, facts = edit.put(data, content, facts)
    for edit, content in taken:
        assert edit.read(data) == [content]
        data, facts = edit.remove(data, content, facts)

    assert data == original


def test_a_handler_that_the_user_added_to_our_group_outlives_ours():
    edit, content = PARTS[1]
    data, facts = edit.put(b"", content, {})
    data = data.replace(b"}]", b'}, { type = "command", command = "mine" }]')
    renewed = canonical(group("ours anew"))

    data, facts = edit.put(data, renewed, facts, content)
    data, _ = edit.remove(data, renewed, facts)

    assert tomllib.loads(data.decode()) == {"hooks": {"PostToolUse": [group("mine")]}}
