"""Aggressive mode inside the real Codex, against the scripted model."""

import json
import re
import subprocess

import pytest
from support.agents import allow_rtk, run_agent, trust_codex_hooks

from tokenmax.headless.script import Say, Shell

pytestmark = pytest.mark.real

CONFIG = ".codex/config.toml"


@pytest.fixture
def machine(machine):
    machine.add_real("codex", "rtk", "tokenmax")
    allow_rtk(machine, "codex")
    subprocess.run(["git", "init", "-q"], cwd=machine.project, env=machine.env, check=True)
    return machine


def install(machine, *flags):
    return machine.json("install", "codex", "--mode", "aggressive", *flags)


def run(machine, *steps, **options):
    """What the model got back, and the commands that Codex really ran."""
    model, outcome = run_agent(machine, "codex", steps, **options)
    items = [json.loads(line).get("item", {}) for line in outcome.stdout.splitlines()]
    ran = [item["command"] for item in items if item.get("exit_code") is not None]
    return model.tool_results, ran


def append_to_config(machine, text):
    with (machine.home / CONFIG).open("a") as file:
        file.write(text)


def pending(machine, *flags):
    return machine.json("status", *flags)["agents"]["codex"]["pending"]


def test_the_cap_shortens_long_output(machine):
    (plain,), _ = run(machine, Shell("seq 30000"))
    install(machine)

    (capped,), _ = run(machine, Shell("seq 30000"))

    assert len(plain) > 39_000
    assert len(capped) < 8500
    assert capped.rstrip().endswith("30000")


@pytest.mark.parametrize("scope", ["user", "project"])
def test_the_hook_is_pending_until_the_user_trusts_it(machine, scope):
    machine.write(CONFIG, f'[projects."{machine.project}"]\ntrust_level = "trusted"\n')
    report = install(machine, "--scope", scope)
    assert "/hooks" in json.dumps(report)
    assert b"trusted_hash" not in machine.read(CONFIG)
    assert list(pending(machine, "--scope", scope)) == ["rtk hook", "rescue hook"]
    assert "rtk" not in run(machine, Shell("git status"))[1][0]

    trust_codex_hooks(machine)

    assert not pending(machine, "--scope", scope)
    (result,), (ran,) = run(machine, Shell("git status"))
    assert "rtk git status" in ran
    assert "exited with code 0" in result


def test_trust_in_another_hook_at_that_position_does_not_count(machine):
    install(machine)
    key = f"{machine.home}/.codex/hooks.json:pre_tool_use:0:0"
    append_to_config(machine, f'\n[hooks.state."{key}"]\ntrusted_hash = "sha256:00"\n')

    assert "rtk hook" in pending(machine)


def test_the_users_trusted_hook_stays_trusted(machine):
    mine = {"matcher": "Bash", "hooks": [{"type": "command", "command": "touch mine-ran"}]}
    machine.write(".codex/hooks.json", json.dumps({"hooks": {"PreToolUse": [mine]}}))
    trust_codex_hooks(machine)
    install(machine)

    run(machine, Shell("true"))

    assert (machine.project / "mine-ran").exists()


def test_a_forbidden_command_stays_forbidden_and_others_run_in_their_folder(machine):
    machine.write(machine.project / "sub/inner.txt", "")
    subprocess.run(["git", "init", "-q", "sub"], cwd=machine.project, env=machine.env, check=True)
    install(machine)
    in_sub = Shell("git status", {"workdir": str(machine.project / "sub")})

    (listing,), (ran,) = run(machine, in_sub, trust_hooks=True)
    assert "inner.txt" in listing
    assert "rtk git status" in ran

    machine.write(".codex/rules/a.rules", 'prefix_rule(pattern=["git"], decision="forbidden")\n')
    (forbidden,), ran = run(machine, in_sub, trust_hooks=True)
    assert "forbid" in forbidden
    assert ran == []


@pytest.mark.parametrize("removed", ["rtk", "tokenmax"])
def test_commands_still_run_once_a_program_is_removed(machine, removed):
    install(machine)
    if removed == "rtk":
        (machine.bin / "rtk").unlink()
    else:
        hooks = machine.read(".codex/hooks.json")
        machine.write(".codex/hooks.json", hooks.replace(b"tokenmax hook", b"gone hook"))

    (result,), _ = run(machine, Shell("git status"), trust_hooks=True)

    assert "No commits yet" in result


@pytest.mark.parametrize("extra", [{}, {"sandbox_permissions": "require_escalated"}])
def test_a_rewritten_command_does_not_get_out_of_the_sandbox(machine, extra):
    machine.write(machine.project / "new.txt", "")
    install(machine)
    asks = {"sandbox_mode": "read-only", "approval_policy": "on-request"}

    (result,), _ = run(machine, Shell("git add new.txt", extra), settings=asks, trust_hooks=True)

    assert "approval" in result if extra else "Read-only" in result
    assert not (machine.project / ".git/index").exists()


def follow_the_note(machine, command, **options):
    """Runs it, reads the line that our note names, and returns the notes and both results."""

    def script(request):
        if not request.tool_results:
            return Shell(command)
        if len(request.tool_results) == 2:
            return Say("Done.")
        line, path = re.search(r"(?:.*: line|Lines) (\d+).* output: (.*)\]", request.text).groups()
        return Shell(f"sed -n {int(line) + 200}p {path}; sed -n {line}p {path}")

    model, _ = run_agent(machine, "codex", script, **options)
    return re.findall(r"\[tokenmax: .*", model.requests[-1].text), *model.tool_results


@pytest.mark.parametrize("model", ["gpt-5.5", "gpt-6.3-astra"])
def test_a_failure_that_the_cap_cut_is_one_read_away_and_named_once(machine, model):
    install(machine)
    install(machine, "--scope", "project")
    log = "seq -f 'ok %g - adds' 1500; echo not ok - r''ounds; seq -f 'ok %g - adds' 1499; exit 1"
    options = {"model": model, "trust_hooks": True, "settings": {"sandbox_mode": "read-only"}}

    (note,), capped, read = follow_the_note(machine, log, **options)

    assert "rounds" not in capped + note
    assert "not ok - rounds" in read


def test_the_middle_of_a_long_file_is_one_read_away_with_ours_in_config_toml(machine):
    mine = '[[hooks.Stop]]\nhooks = [{ type = "command", command = "true" }]\n'
    machine.write(CONFIG, mine)
    machine.write(machine.project / "a.py", "".join(f"total_{n} = 1\n" for n in range(2000)))
    install(machine)
    trust_codex_hooks(machine)

    _, capped, read = follow_the_note(machine, "cat a.py")

    assert not pending(machine)
    assert not (machine.home / ".codex/hooks.json").exists()
    assert re.search(r"total_\d+ = 1", read)[0] not in capped
