"""The hook lines in people's settings, on the machine that wrote them and on the next."""

import json
import subprocess
import sys

import pytest
from support.machine import Machine, find_real

from tokenmax.recipes import hook_lines
from tokenmax.system.host import Host

pytestmark = pytest.mark.real

FILES = (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json")
LAPTOP = "'/Users/a b/.local/bin/tokenmax'"
LONG = json.dumps(
    {"tool_input": {"command": "make"}, "tool_response": {"stdout": "ok 1 - adds\nok 2\n" * 900}}
)


def usual_install(machine):
    (machine.home / ".local/bin").mkdir(parents=True)
    (machine.home / ".local/bin/tokenmax").symlink_to(find_real("tokenmax"))


def install(machine, *flags):
    machine.add_real("rtk")
    for agent in ("claude", "codex", "gemini"):
        (machine.home / f".{agent}").mkdir(exist_ok=True)
    return machine.json("install", "all", *(flags or ("--mode", "aggressive")))


def texts(machine):
    return [machine.read(name).decode() for name in FILES]


def trim_line(machine):
    return json.loads(texts(machine)[0])["hooks"]["PostToolUse"][0]["hooks"][0]["command"]


def files_named(warnings):
    return [text.count(".json") for text in warnings]


def dead_hooks(machine, *flags):
    return [text for text in machine.json("status", *flags)["warnings"] if "cannot start" in text]


def as_on_the_laptop(machine):
    """As 0.2.0 wrote them there."""
    portable = json.dumps(hook_lines.PORTABLE.start)[1:-1]
    for name, text in zip(FILES, texts(machine), strict=True):
        machine.write(name, text.replace(portable, LAPTOP).replace("Bash|PowerShell", "Bash"))


def test_two_users_with_a_usual_install_get_the_same_bytes(machine, tmp_path_factory):
    other = Machine(tmp_path_factory.mktemp("other user"))
    usual_install(machine)
    other.add_real("tokenmax")

    install(machine)
    install(other)

    assert texts(machine) == texts(other)
    assert sys.prefix not in "".join(texts(machine))
    assert dead_hooks(machine) == dead_hooks(other) == []


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh", "fish"])
def test_the_line_works_where_the_path_lacks_the_folder_and_is_silent_without_us(machine, shell):
    machine.add_real(shell)
    usual_install(machine)
    install(machine)

    def run():
        argv = [machine.bin / shell, "-c", trim_line(machine)]
        return subprocess.run(argv, input=LONG, env=machine.env, capture_output=True, text=True)

    assert "[tokenmax:" in run().stdout
    (machine.home / ".local/bin/tokenmax").unlink()
    # fish stops at an unknown command. Only 2 would block the call.
    assert (run().returncode, run().stdout) == (127 if shell == "fish" else 0, "")
    assert files_named(dead_hooks(machine)) == [3]


@pytest.mark.parametrize("first_line", ["#!/usr/bin/env node", "#!/gone/bin/python"])
def test_a_program_of_our_name_that_is_not_us_gets_the_full_path(machine, first_line):
    machine.write(".local/bin/tokenmax", f"{first_line}\n").chmod(0o755)

    install(machine)

    assert trim_line(machine).startswith(sys.prefix)
    assert dead_hooks(machine) == []


@pytest.mark.parametrize("has_records", [True, False])
def test_another_machines_lines_are_reported_and_repair_renews_them(machine, has_records):
    usual_install(machine)
    install(machine)
    portable = texts(machine)
    as_on_the_laptop(machine)
    if not has_records:
        (machine.home / ".tokenmax").rename(machine.tmp / "the laptop's state")

    warnings = dead_hooks(machine)
    assert files_named(warnings) == [3]
    assert all("/Users/a b/" in text and "tokenmax repair" in text for text in warnings)

    machine.run("repair", "all")
    assert texts(machine) == portable
    assert machine.json("repair", "all")["changed_files"] == []


def test_a_line_that_the_user_changed_is_theirs_to_keep(machine):
    usual_install(machine)
    install(machine)
    edited = texts(machine)[0].replace("hook trim 2>/dev/null", "hook trim 2>>~/trim.log")
    machine.write(FILES[0], edited)

    install(machine)

    assert texts(machine)[0] == edited


def test_a_teams_line_is_portable_whatever_this_machine_has_and_status_says_what_it_lacks(machine):
    install(machine, "--mode", "aggressive", "--scope", "project")

    assert sys.prefix not in (machine.project / ".codex/hooks.json").read_text()
    assert sys.prefix in (machine.project / ".claude/settings.local.json").read_text()
    warnings = dead_hooks(machine, "--scope", "project")
    assert files_named(warnings) == [2]
    assert all("~/.local/bin" in text for text in warnings)


@pytest.mark.parametrize("is_usual", [True, False])
def test_on_windows_without_git_bash_the_line_suits_powershell(machine, is_usual):
    machine.add_real("pwsh")
    if is_usual:
        usual_install(machine)
    form = hook_lines.form_for(Host(machine.home, machine.project, machine.env, "win32"))
    line = form.line("tokenmax hook trim")
    argv = [machine.bin / "pwsh", "-NoProfile", "-NonInteractive", "-Command", line]
    env = machine.env | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}

    done = subprocess.run(argv, input=LONG, env=env, capture_output=True, text=True)

    assert "||" not in line
    assert "[tokenmax:" in done.stdout
    assert hook_lines.plain_form(line) == "tokenmax hook trim"
