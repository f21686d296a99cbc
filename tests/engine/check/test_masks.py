"""Plans show what is ours, and none of the user's values."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.homes import CLAUDE, CODEX, COMMAND, END, SETTINGS, START, replace
from support.terminal import seen_on_terminal

from tokenmax.engine.check import masks

SECRET, PIN = "hunter2", "8675309"
CLAUDE_SETTINGS = {
    "env": {"KEY": SECRET, "CLAUDE_CODE_SUBAGENT_MODEL": SECRET},
    "permissions": {"deny": [f"Bash(curl -u {SECRET})"]},
    f"https://{SECRET}@example.invalid": int(PIN),
}
CODEX_CONFIG = f"""\
key = '{SECRET}' # {SECRET}
text = '''
{SECRET} = 1
'''
pins = [
  ["{SECRET}"],
  [{PIN}],
]
features = {{ key = "{SECRET}" }}
[projects."/srv/{SECRET}"]
"""
CHANGES = [
    "install all --mode aggressive --force",
    "tune claude --set side-model=haiku --set lean",
    "tune codex --set compact-at=200k --set lean --save",
]


def furnish(machine, indent):
    machine.write(SETTINGS, json.dumps(CLAUDE_SETTINGS, indent=indent))
    machine.write(".codex/config.toml", CODEX_CONFIG)
    machine.write(".gemini/settings.json", f'{{/* {SECRET} */"a":{PIN} // {SECRET}\n}}')
    machine.write(".tokenmax/config.toml", f'# {SECRET}\ntrim.never = ["deploy {SECRET}"]\n')
    machine.write(CLAUDE, f"Key: {SECRET}\n{START}\n{SECRET}\n{END}\n{SECRET}")
    machine.write(CODEX, f"Key: {SECRET}\r\n")
    machine.write(COMMAND, f"Deploy with {SECRET}.\n")


def shown(machine, line):
    runs = [machine.run(*line.split(), *more) for more in (["--dry-run"], ["--dry-run", "--json"])]
    text = "".join(done.stdout + done.stderr for done in runs)
    assert masks.HIDDEN in text
    return text


@pytest.mark.parametrize("indent", [None, 2])
def test_no_plan_prints_a_value_of_the_users(machine, indent):
    furnish(machine, indent)
    seen = json.dumps(machine.json("diff"))

    for line in CHANGES:
        seen += shown(machine, line)
        done = machine.run(*line.split())
        seen += done.stdout + done.stderr + shown(machine, "rollback")
    replace(machine, CODEX, END, f"{SECRET}\r\n{END}")
    seen += shown(machine, "repair all") + shown(machine, "uninstall all --force")

    assert [line for line in seen.splitlines() if SECRET in line or PIN in line] == []


def test_our_own_values_and_the_names_of_settings_are_shown(machine):
    furnish(machine, 2)

    seen = shown(machine, "tune claude --set side-model=haiku --save")

    assert '-    "CLAUDE_CODE_SUBAGENT_MODEL": <hidden>\n' in seen
    assert '+    "CLAUDE_CODE_SUBAGENT_MODEL": "haiku"' in seen
    assert '+side-model = "haiku"' in seen


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_lever_that_is_passed_by_names_the_users_value_only_if_it_is_a_plain_name(machine, flags):
    furnish(machine, 2)
    machine.write(".codex/config.toml", 'service_tier = "priority"\n')

    done = machine.run("tune", "--dry-run", *flags)

    assert "standard-tier=priority" in done.stdout + done.stderr
    assert SECRET not in done.stdout + done.stderr


def test_only_a_piped_diff_keeps_its_context_and_only_where_it_applies(machine):
    furnish(machine, 2)

    assert f" Key: {SECRET}" in machine.run("diff").stdout
    assert SECRET not in seen_on_terminal(machine, "diff")
    (machine.home / ".claude").rename(machine.tmp / "claude")
    machine.env["CLAUDE_CONFIG_DIR"] = str(machine.tmp / "claude")
    assert SECRET not in machine.run("diff", "claude").stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (SETTINGS, f'{{"key": {SECRET}}}'),
        (SETTINGS, f'{{"key": "{SECRET}", "hooks": "{SECRET}"}}'),
        (".codex/config.toml", f"key = {SECRET}"),
    ],
)
def test_an_error_names_the_line_and_does_not_quote_it(machine, name, text):
    machine.write(name, text)

    done = machine.run("install", "all", "--mode", "aggressive", code=1)

    assert ":1: " in done.stderr
    assert SECRET not in done.stdout + done.stderr


@given(st.text(), st.text(), st.sampled_from([None, 1]))
def test_whatever_a_value_holds_it_is_hidden_and_the_lines_stay(before, after, indent):
    value = f"{before}{SECRET}{after}"
    text = json.dumps({"a": [value, {"b": value}]}, indent=indent, ensure_ascii=False)

    hidden = re.sub(masks.JSON_TOKEN, lambda token: masks._shown(token, set()), text)

    assert SECRET not in hidden
    assert hidden.count("\n") == text.count("\n")


def test_nor_does_the_reason_for_leaving_a_lever_out(machine):
    machine.write(SETTINGS, json.dumps({"model": f"arn:aws:bedrock:eu:{PIN}:profile/a"}))
    machine.write(".codex/config.toml", f'model = "https://me:{SECRET}@example.invalid/a"\n')

    text = shown(machine, "tune")

    assert f"the window of {masks.HIDDEN} is unknown" in text
    assert SECRET not in text
    assert PIN not in text
