"""What `--help` and the reference say of every command."""

import json
import random
import re

import click
import pytest
from support.manual import COMMANDS

from tokenmax.cli.root import command_first


def test_help_groups_the_commands_by_what_a_user_wants(machine):
    text = machine.run("--help").stdout
    groups = {
        title: re.findall(r"^  (\w+)", body, re.M)
        for title, body in re.findall(r"^(\w[\w ]+):\n((?:  .*\n)+)", text, re.M)
    }

    assert list(groups)[1:6] == ["Set up", "Save", "Check", "Undo", "Measure"]
    assert groups["Save"] == ["audit", "tune"]
    assert {"rollback", "uninstall"} <= set(groups["Undo"])
    assert "..." not in text.partition("\n")[2], "a summary is cut off"
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_stands_anywhere(name):
    rng, words = random.Random(name), [*name.split(), "all"]
    for option in COMMANDS[name].params:
        if not isinstance(option, click.Option):
            continue
        for spelling in option.opts + option.secondary_opts:
            # A value may look like a command, or like a flag.
            value = rng.choice(["status", "tools", "run", "trial", "--json", "30d"])
            forms = [[spelling]] if option.is_flag else [[spelling, value], [f"{spelling}={value}"]]
            for flag in forms:
                for at in range(len(words) + 1):
                    assert command_first(words[:at] + flag + words[at:]) == words + flag


def test_a_flag_takes_a_value_in_one_command_and_none_in_another(machine):
    assert machine.json("--check", "status", code=1)["errorCode"] == "not_installed"
    made = machine.json("--agent", "codex", "trial", "--model", "status", "init", "t")
    assert (made["agent"], made["model"]) == ("codex", "status")
    refused = machine.json("--check", "make test", "trial", "init", "u", code=2)
    assert "--prompt and --check" in refused["error"]


def test_a_mistyped_command_is_named_and_not_the_value_before_it(machine):
    assert "'audti'. Did you mean 'audit'?" in machine.run("--since", "9d", "audti", code=2).stderr


def test_what_follows_two_dashes_is_no_flag(machine):
    machine.run("trial", "init", "--", "--json")
    assert (machine.project / "--json/trial.toml").is_file()
    assert json.loads(machine.run("--json", "--", "doctor").stdout)["command"] == "doctor all"


@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        ("undo", "Did you mean 'rollback'?"),
        ("optimise", "Did you mean 'tune'?"),
        ("tune lean", "'lean' is not an agent. If it is a lever, write --set lean."),
        ("audit compact-at=200k", "write --set compact-at=200k."),
        ("install cursor", "'[all|claude|codex|gemini|opencode]': 'cursor' is not an agent.\n"),
    ],
)
def test_a_newcomers_guess_gets_the_right_call(machine, call, way_out):
    assert way_out in machine.run(*call.split(), code=2).stderr
