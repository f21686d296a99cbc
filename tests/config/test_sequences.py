"""After any commands with a config file, it tells the truth and the user's bytes come back."""

import os
import shutil
import tempfile
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st
from support.homes import add_agents, add_tools, furnish
from support.machine import Machine

ARRIVES = "a config file arrives"
COMMANDS = [
    "install",
    "install --save",
    "install codex --mode aggressive",
    "install all --mode aggressive --save",
    "install claude --mode stable",
    "install --tools rg",
    "install gemini --no-hooks",
    "install --hooks --no-rtk-hook",
    "tune --set lean --save",
    "tune codex --set compact-at=150000 --set output-cap=4000",
    "tune --set effort=low --unset lean",
    "tune --unset output-cap --unset compact-at",
    "uninstall codex",
    "uninstall all",
    "uninstall all --force",
    "repair",
    "rollback",
    ARRIVES,
]
FILE = """
agents = ["claude", "codex"]
mode = "aggressive"
levers.claude = { lean = true, cache-ttl = "1h" }
"""
OTHER_VALUES = {
    ".codex/config.toml": "model_auto_compact_token_limit = 99_000 # mine\n[features]\nz = true\n",
    ".claude/settings.json": '{"permissions": {"deny": ["Read(.env)"]}, "effortLevel": "low"}\n',
}
EQUAL_VALUES = {
    ".codex/config.toml": "tool_output_token_limit = 2_000 # mine\n",
    ".gemini/settings.json": '{"context": {"includeDirectoryTree": false}}',
    ".claude/settings.json": """{
        "permissions": {"deny": ["ScheduleWakeup"]}, "disableWorkflows": true,
        "promptCacheTtl": "1h"
    }""",
}
SCOPES = st.sampled_from(["user", "project"])


def tokenmax(machine, words, scope):
    result = machine.json(*words.split(), "--scope", scope, code=None)
    assert result["status"] == "ok" or words == "rollback", result
    return result


@given(
    st.sampled_from([OTHER_VALUES, EQUAL_VALUES]),
    st.booleans(),
    st.lists(st.tuples(SCOPES, st.sampled_from(COMMANDS)), min_size=3, max_size=12),
    SCOPES,
)
@settings(max_examples=int(os.environ.get("TOKENMAX_TESTS_SEQUENCES", 25)))
def test_any_sequence(own, is_home_the_project, commands, last):
    machine = Machine(tempfile.mkdtemp())
    add_agents(machine)
    add_tools(machine, "rtk")
    furnish(machine)
    if is_home_the_project:
        machine.project = machine.home
    files = {
        "user": machine.home / ".tokenmax/config.toml",
        "project": machine.project / "tokenmax.toml",
    }
    for folder, (name, text) in product((machine.home, machine.project), own.items()):
        machine.write(folder / name, text)
    before = machine.snapshot()

    for scope, words in commands:
        if words == ARRIVES:
            machine.write(files[scope], FILE)
        else:
            tokenmax(machine, words, scope)
    tokenmax(machine, "install --save", last)

    assert tokenmax(machine, "status --check", last)["drift"] == []
    assert tokenmax(machine, "install", last)["changed_files"] == []
    if last == "project" and not is_home_the_project:
        ci = Machine(machine.folder / "ci")
        shutil.copytree(machine.project, ci.project, dirs_exist_ok=True)
        tokenmax(ci, "status --check", last)
    saved = files[last].read_bytes()
    for scope in (last, *files, *files):
        tokenmax(machine, "uninstall all", scope)
    assert files[last].read_bytes() == saved
    files["project"].unlink(missing_ok=True)
    assert machine.snapshot() == before
    shutil.rmtree(machine.folder)
