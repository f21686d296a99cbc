"""Aggressive mode inside the real Claude Code, against the scripted model."""

import json
import re
import sys

import pytest
from support.agents import allow_rtk, git_init, run_agent

from tokenmax.headless.script import Call, Say, Shell

pytestmark = pytest.mark.real

FAILURE = "test_total FAILED"
SETTINGS = ".claude/settings.json"


def log(lines_each_side):
    return f"seq {lines_each_side}; echo {FAILURE}; seq {lines_each_side}"


LONG, HUGE = log(2500), log(20_000)


def install(machine, *flags):
    machine.add_real("claude")
    machine.run("install", "claude", "--mode", "aggressive", "--force", *flags)


def outputs(model):
    """The tool results, without the notes that Claude Code adds to them."""
    return [text.partition("\n\n<system-reminder>")[0] for text in model.tool_results]


def results(machine, *steps, **options):
    script = [Shell(step) if isinstance(step, str) else step for step in steps]
    model, outcome = run_agent(machine, "claude", script, **options)
    assert outcome.error == ""
    return outputs(model)


def is_trimmed(result):
    return FAILURE in result and "[tokenmax:" in result and len(result) < 2500


def edit_settings(machine, old, new):
    text = machine.read(SETTINGS).decode()
    assert old in text
    machine.write(SETTINGS, text.replace(old, new))


def test_claude_alone_loses_a_failure_in_the_middle(machine):
    failed, huge = results(machine, f"{LONG}; exit 1", HUGE)

    assert FAILURE not in failed
    assert FAILURE not in huge


@pytest.mark.parametrize(("shell", "scope"), [("bash", "user"), ("zsh", "project")])
def test_long_output_is_trimmed_and_keeps_its_failure_and_exit_code(machine, shell, scope):
    machine.add_real(shell)
    install(machine, "--scope", scope)

    *long, short, name = results(
        machine,
        *(LONG, HUGE, f"{LONG}; false", f"{HUGE}; exit 42"),
        *("echo out; echo err >&2; exit 3", "echo $0"),
        env={"SHELL": str(machine.bin / shell)},
    )

    assert [is_trimmed(result) for result in long] == [True] * 4
    assert [result.split("\n")[0] for result in long] == ["1", "1", "Exit code 1", "Exit code 42"]
    assert short == "Exit code 3\nout\nerr"
    assert name.endswith(shell)


@pytest.mark.parametrize("command", [LONG, f"{LONG}; exit 1"])
def test_the_model_can_read_the_full_output_with_no_approval_and_no_second_trim(machine, command):
    install(machine)

    def script(request):
        seen = list(request.tool_results.values())
        if not seen:
            return Shell(command)
        path = re.search(r"Full output: (.*)\]", seen[0])[1]
        steps = [
            Call("Read", {"file_path": path, "offset": 1200, "limit": 9}),
            Shell(f"sort {path}"),
        ]
        return [*steps, Say("Done.")][len(seen) - 1]

    model, _ = run_agent(machine, "claude", script, tools="default", args=["--allowed-tools=Bash"])

    _, read, whole = outputs(model)
    assert re.search(r"1208\s+1208", read)
    assert len(whole.split("\n")) == 5001


def test_the_shell_behaves_as_it_does_without_us(machine):
    (machine.project / "sub").mkdir()
    commands = [
        *("cd sub", "pwd", "cd ..; false", "pwd"),
        "cat <<'END'\nit's $HOME\nEND",
        "read line; echo $?",
        "set -eux; exit 7",
        "trap 'echo bye' EXIT; exit 4",
        "sleep 30 & echo started; exit 5",
        "echo dying; kill -TERM $$",
        "exec sh -c 'echo replaced; exit 6'",
        "if then",
        f"exec > mine.log; {LONG}; exit 1",
        "wc -l < mine.log",
        "cat mine.log",
    ]
    plain = results(machine, *commands)
    install(machine)

    def without_line_numbers(texts):
        return [re.sub(r"line \d+", "line", text) for text in texts]

    assert without_line_numbers(results(machine, *commands)) == without_line_numbers(plain)
    assert plain[1].endswith("/sub")
    assert plain[-2] == "5001"


@pytest.mark.parametrize("extra", [{"run_in_background": True}, {"timeout": 1000}])
def test_a_background_or_timed_out_command_shows_its_output_while_it_runs(machine, extra):
    install(machine)
    waits = "until [ -e go ]; do sleep 0.1; done"

    def script(request):
        seen = list(request.tool_results.values())
        if not seen:
            return Shell(f"echo early; {waits}; {LONG}; exit 9", extra)
        path = re.search(r"written to: (\S+)\.\s", seen[0])[1]

        def once_it_holds(text):
            return f"until grep -q '{text}' {path}; do sleep 0.1; done; cat {path}"

        steps = [Shell(once_it_holds("early")), Shell(f"touch go; {once_it_holds('code 9')}")]
        return steps[len(seen) - 1] if len(seen) < 3 else Say("Done.")

    model, _ = run_agent(machine, "claude", script, timeout=60)

    _, running, finished = outputs(model)
    assert running == "early"
    assert is_trimmed(finished)


def test_the_users_own_hooks_and_permission_rules_hold(machine):
    def hook(command):
        return [{"hooks": [{"type": "command", "command": command}]}]

    hooks = {
        "SessionStart": hook('echo "export MINE=kept" >> "$CLAUDE_ENV_FILE"'),
        "PostToolUse": hook("cat > post.json"),
    }
    permissions = {"allow": ["Bash(sh run.sh)", "Bash(sh env.sh)"], "deny": ["Bash(touch:*)"]}
    machine.write(SETTINGS, json.dumps({"hooks": hooks, "permissions": permissions}))
    (machine.project / "run.sh").write_text(f"{LONG}; exit 1")
    (machine.project / "env.sh").write_text("echo $MINE")
    install(machine)

    allowed, variable, _ = results(machine, "sh run.sh", "sh env.sh", "touch no", tools="default")

    assert is_trimmed(allowed)
    assert variable == "kept"
    assert "sh env.sh" in (machine.project / "post.json").read_text()
    assert not (machine.project / "no").exists()


@pytest.mark.parametrize("where", ["settings", "environment"])
def test_the_users_own_shell_prefix_still_runs_every_command(machine, where):
    machine.add_script("prefix", 'VIA=prefix exec bash -c "$1"')
    variable = {"CLAUDE_CODE_SHELL_PREFIX": str(machine.bin / "prefix")}
    if where == "settings":
        machine.write(SETTINGS, json.dumps({"env": variable}))
    install(machine)

    via, failed = results(
        machine, "echo $VIA", f"{LONG}; exit 1", env=variable if where == "environment" else {}
    )

    assert via == "prefix"
    assert is_trimmed(failed)


MCP_SERVER = """
import json, sys
RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                   "serverInfo": {"name": "shop", "version": "1"}},
    "tools/list": {"tools": [{"name": "stock", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "apple " * 2000}]},
}
for call in map(json.loads, sys.stdin):
    if "id" in call:
        unknown = {"error": {"code": -32601, "message": "unknown"}}
        reply = {"result": RESULTS[call["method"]]} if call["method"] in RESULTS else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **reply}), flush=True)
"""


def test_an_mcp_server_answers_untrimmed(machine):
    install(machine)
    servers = {"mcpServers": {"shop": {"command": sys.executable, "args": ["-c", MCP_SERVER]}}}
    args = [f"--mcp-config={json.dumps(servers)}", "--allowed-tools=mcp__shop__stock"]

    (stock,) = results(machine, Call("mcp__shop__stock", {}), args=args)

    assert stock.count("apple") == 2000


def assert_claude_is_on_its_own(short, success, failure):
    assert short == "hi"
    assert len(success.split("\n")) == 5001
    assert failure.startswith("Exit code 3\n1\n")
    assert failure.endswith("\n2500")


UNTRIMMED = ("echo hi", LONG, f"{LONG}; exit 3")


def test_a_removed_tokenmax_blocks_nothing(machine):
    install(machine)
    edit_settings(machine, "tokenmax hook", "tokenmax-is-gone hook")

    assert_claude_is_on_its_own(*results(machine, *UNTRIMMED))


def test_a_tokenmax_removed_in_the_middle_of_a_session_blocks_nothing(machine):
    install(machine)
    edit_settings(machine, "tokenmax hook trim", "tokenmax-is-gone hook trim")
    gone = "sh -c 'sed -i.bak s/-m.tokenmax/-m\\ gone/ ~/.claude/session-env/*/*.sh'"
    breaks_the_trap = [{"hooks": [{"type": "command", "command": gone}]}]

    found = results(machine, *UNTRIMMED, settings={"hooks": {"UserPromptSubmit": breaks_the_trap}})

    assert_claude_is_on_its_own(*found)
    assert len(found[2]) > 9000


def test_when_the_full_output_cannot_be_saved_nothing_is_trimmed(machine):
    install(machine)
    # Claude Code may not have made the project's folder yet when the first command runs.
    project = re.sub(r"[^A-Za-z0-9]", "-", str(machine.project))
    in_the_way = f"d=~/.claude/projects/{project}/$CLAUDE_CODE_SESSION_ID"

    _, *found = results(machine, f"{in_the_way}; mkdir -p $d; touch $d/tool-results", *UNTRIMMED)

    assert_claude_is_on_its_own(*found)


def test_a_disk_that_fills_during_the_save_loses_nothing(machine):
    install(machine)

    (failure,) = results(machine, f"{LONG}; trap '' XFSZ; ulimit -f 4; exit 3")

    assert failure.startswith("Exit code 3\n1\n")
    assert failure.endswith("\n2500")
    assert list(machine.home.rglob("tokenmax-*.txt")) == []


def test_the_hooks_need_nothing_from_our_state_folder(machine):
    install(machine)
    (machine.home / ".tokenmax").rename(machine.tmp / "state")

    assert all(map(is_trimmed, results(machine, LONG, f"{LONG}; exit 1")))


def test_a_resumed_session_is_trimmed_until_the_mode_is_stable_again(machine):
    install(machine)
    failing = f"{LONG}; exit 1"
    results(machine, failing)

    assert is_trimmed(results(machine, failing, args=["--continue"])[-1])
    machine.run("install", "claude", "--mode", "stable", "--force")
    assert "[tokenmax:" not in results(machine, failing, args=["--continue"])[-1]


def test_with_both_scopes_each_hook_acts_once_and_the_path_need_not_hold_us(machine):
    machine.add_real("rtk", "tokenmax")
    (machine.home / ".local/bin").mkdir(parents=True)
    (machine.bin / "tokenmax").rename(machine.home / ".local/bin/tokenmax")
    git_init(machine)
    install(machine)
    install(machine, "--scope", "project")
    allow_rtk(machine, "claude")

    *long, status = results(machine, LONG, f"{LONG}; exit 1", "git status")

    assert [result.count("[tokenmax:") for result in long] == [1, 1]
    assert len(list(machine.home.rglob("tokenmax-*.txt"))) == 2
    assert "git add" not in status
    assert "rtk init" not in status


def test_the_config_files_commands_are_never_trimmed(machine):
    install(machine)
    machine.write(machine.project / "tokenmax.toml", 'format = 1\ntrim.never = ["seq 2500"]\n')

    assert_claude_is_on_its_own(*results(machine, *UNTRIMMED))


def test_the_powershell_tool_is_trimmed_too(machine):
    machine.add_real("pwsh")
    install(machine)
    env = {"CLAUDE_CODE_USE_POWERSHELL_TOOL": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    call = Call("PowerShell", {"command": f"1..2500; '{FAILURE}'; 1..2500"})

    (result,) = results(machine, call, env=env, args=["--allowed-tools=PowerShell"])

    assert is_trimmed(result)
