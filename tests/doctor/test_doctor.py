"""`doctor --live` with the real agents."""

import json

import pytest
from support.agents import AGENTS, allow_rtk, git_init, run_agent, trust_codex_hooks
from support.machine import find_real

pytestmark = pytest.mark.real

BLOCK = "<!-- tokenmax:start -->\nSearch before you read.\n<!-- tokenmax:end -->\n"


def check(machine, agent, code=0, **options):
    machine.add_real(agent)
    return machine.json("doctor", "--live", agent, code=code, **options)["agents"][agent]["live"]


def hook_states(live):
    return {hook["name"]: hook["status"] for hook in live["hooks"]}


def hooks(*commands, event="PreToolUse", matcher="Bash"):
    groups = [{"matcher": matcher, "hooks": [{"type": "command", "command": c}]} for c in commands]
    return {"hooks": {event: groups}}


def test_a_fresh_install_passes_and_nothing_is_left_behind(machine):
    machine.add_real(*AGENTS, "rtk")
    machine.run("install", "all")
    before = machine.snapshot(state=True)

    report = machine.json("doctor", "--live")

    for agent in AGENTS:
        live = report["agents"][agent]["live"]
        assert (live["status"], live["guidance_loaded"], live["shell_works"]) == ("ok", True, True)
        assert live["added_bytes"] > 0
    assert hook_states(report["agents"]["claude"]["live"]) == {"rtk": "pending"}
    assert machine.snapshot(state=True) == before
    assert list(machine.tmp.iterdir()) == []


@pytest.mark.parametrize(
    ("agent", "scope"), [("claude", "user"), ("claude", "project"), ("codex", "project")]
)
def test_added_bytes_is_what_an_install_adds_to_a_real_request(machine, agent, scope):
    machine.add_real(agent, "rg")
    git_init(machine)
    machine.write(machine.project / ".git/info/exclude", "*\n")
    machine.write(".claude/CLAUDE.md", "Answer briefly.\n")
    before, _ = run_agent(machine, agent)
    machine.run("install", agent, "--scope", scope)
    after, _ = run_agent(machine, agent)

    added = after.requests[0].size - before.requests[0].size
    assert check(machine, agent)["added_bytes"] == pytest.approx(added, abs=2)


def test_the_node_programs_hook_is_caught_and_repair_mends_it(machine):
    machine.add_real("rtk")
    machine.write(".claude/CLAUDE.md", BLOCK)
    machine.write(".claude/settings.json", json.dumps(hooks("rtk hook")))

    live = check(machine, "claude", code=1)

    assert (live["status"], live["guidance_loaded"], live["shell_works"]) == ("failed", True, False)
    assert str(machine.home / ".claude/settings.json") in live["reason"]
    machine.run("repair", "claude")
    assert check(machine, "claude")["shell_works"]


@pytest.mark.parametrize(
    ("agent", "files", "cause"),
    [
        ("codex", {".codex/AGENTS.md": BLOCK, ".codex/AGENTS.override.md": "Mine."}, "override"),
        ("codex", {"../project/AGENTS.md": "Long.\n" * 6000 + BLOCK}, "32 KiB"),
        (
            "codex",
            {
                "../project/AGENTS.md": BLOCK,
                ".codex/config.toml": '[projects."PROJECT"]\ntrust_level = "untrusted"',
            },
            "untrusted",
        ),
        (
            "claude",
            {
                ".claude/CLAUDE.md": BLOCK,
                ".claude/settings.json": '{"claudeMdExcludes": ["HOME/.claude/CLAUDE.md"]}',
            },
            "CLAUDE.md",
        ),
        ("claude", {".claude/commands/tokenmax.md": "A command."}, "tokenmax repair claude"),
    ],
    ids=["override", "size-limit", "untrusted", "excluded", "block-deleted"],
)
def test_guidance_that_is_not_sent_fails_with_its_cause(machine, agent, files, cause):
    for name, text in files.items():
        text = text.replace("PROJECT", str(machine.project)).replace("HOME", str(machine.home))
        machine.write(name, text)

    live = check(machine, agent, code=1)

    assert (live["guidance_loaded"], live["shell_works"]) == (False, True)
    assert cause in live["reason"]


def test_a_hidden_block_is_named_even_when_the_other_scope_loads(machine):
    hidden = machine.write(".codex/AGENTS.md", BLOCK)
    override = machine.write(".codex/AGENTS.override.md", "Mine.\n")
    machine.write(machine.project / "AGENTS.md", BLOCK)

    live = check(machine, "codex", code=1)

    assert live["guidance_loaded"]
    assert f"The guidance in {hidden} did not" in live["reason"]
    override.write_text("Mine.\n" + BLOCK)
    assert check(machine, "codex")["status"] == "ok"


def test_the_users_files_are_listed_largest_first_and_only_if_sent(machine):
    git_init(machine)
    sent = {
        machine.folder / "CLAUDE.md": "Parent folder.\n" * 100,
        machine.project / "docs/style guide.md": "Imported.\n" * 90,
        machine.home / "notes.md": "From the home.\n" * 50,
        machine.folder / "absolute.md": "By full path.\n" * 40,
        machine.project / "package.json": "{}" + " " * 400,
        machine.project / ".claude/rules/deep/tabs.md": "Use tabs.\r\n" * 30,
        machine.project / "CLAUDE.md": "See @docs/style\\ guide.md and @package.json\n",
    }
    for path, text in sent.items():
        machine.write(path, text)
    own_text = f"@~/notes.md\n@{machine.folder}/absolute.md\n"
    sent[machine.write(".claude/CLAUDE.md", f"{own_text}\n{BLOCK}")] = own_text
    machine.write(machine.project / "AGENTS.md", "Hidden by CLAUDE.md.\n" * 500)
    machine.write(machine.project / ".claude/rules/py.md", "---\npaths: ['*.py']\n---\nLater.\n")

    listed = check(machine, "claude")["instruction_files"]

    expected = [{"path": str(path), "bytes": len(text)} for path, text in sent.items()]
    assert listed == sorted(expected, key=lambda file: -file["bytes"])


def test_a_moved_config_folder_a_link_and_a_subfolder(machine):
    git_init(machine)
    machine.env["CODEX_HOME"] = str(machine.folder / "codex home")
    target = machine.write("dotfiles/agents.md", "\ufeff" + BLOCK.replace("\n", "\r\n"))
    (machine.folder / "codex home").mkdir()
    (machine.folder / "codex home/AGENTS.md").symlink_to(target)
    at_root = machine.write(machine.project / "AGENTS.md", "At the root.\n")
    (machine.project / "größe").mkdir()

    live = check(machine, "codex", cwd=machine.project / "größe")

    assert live["guidance_loaded"]
    assert live["instruction_files"] == [{"path": str(at_root), "bytes": 13}]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_from_the_home_with_the_temporary_folder_inside_it(machine, agent):
    machine.add_real(agent)
    machine.run("install", agent)
    usual = check(machine, agent)
    spy = json.dumps(hooks(f"touch {machine.folder}/ran"))
    for name in (".claude/settings.json", ".claude/settings.local.json"):
        machine.write(name, spy)
    (machine.home / "Temp").mkdir()
    machine.env["TMPDIR"] = str(machine.home / "Temp")

    live = check(machine, agent, cwd=machine.home)

    assert live["status"] == "ok"
    assert live["added_bytes"] == usual["added_bytes"]
    assert not (machine.folder / "ran").exists()


def test_claude_runs_none_of_the_users_other_programs(machine):
    machine.add_real("rtk")
    spy = f"touch {machine.folder}/ran"
    machine.write(".claude/CLAUDE.md", BLOCK)
    settings = hooks(spy, f"rtk hook claude && {spy}", "rtk hook claude") | {
        "apiKeyHelper": spy,
        "statusLine": {"type": "command", "command": spy},
        "env": {"CLAUDE_CODE_SHELL_PREFIX": spy},
    }
    machine.write(".claude/settings.json", json.dumps(settings))

    live = check(machine, "claude")

    assert hook_states(live) == {"rtk": "fired"}
    assert [hook["program"] for hook in live["hooks_not_run"]] == ["touch", "rtk"]
    assert not (machine.folder / "ran").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"disableAllHooks": true, HOOKS}', "disableAllHooks"),
        ('{"cleanupPeriodDays": "30", HOOKS}', "cleanupPeriodDays"),
        ("{HOOKS,}", "comma"),
    ],
)
def test_a_hook_that_claude_passes_over_fails(machine, text, cause):
    machine.add_real("rtk")
    machine.write(".claude/CLAUDE.md", BLOCK)
    entry = json.dumps(hooks("rtk hook claude"))[1:-1]
    machine.write(".claude/settings.json", text.replace("HOOKS", entry))

    assert cause in check(machine, "claude", code=1)["reason"]


def test_a_hook_whose_program_is_gone_fails(machine):
    machine.write(".claude/CLAUDE.md", BLOCK)
    machine.write(".claude/settings.json", json.dumps(hooks("rtk hook claude")))

    live = check(machine, "claude", code=1)

    assert live["shell_works"]
    assert "`rtk` was not found" in live["reason"]


def test_claudes_aggressive_hooks_fire(machine):
    (machine.home / ".local/bin").mkdir(parents=True)
    (machine.home / ".local/bin/tokenmax").symlink_to(find_real("tokenmax"))
    machine.add_real("claude", "rtk")
    allow_rtk(machine, "claude")
    machine.run("install", "claude", "--mode", "aggressive", "--scope", "project")

    live = check(machine, "claude")

    assert hook_states(live) == {"rtk": "fired", "trim": "fired", "trim_failures": "fired"}


def test_the_codex_hook_is_pending_until_it_is_trusted(machine):
    machine.add_real("codex", "rtk")
    allow_rtk(machine, "codex")
    machine.write(".codex/hooks.json", json.dumps(hooks(f"touch {machine.folder}/ran")))
    machine.run("install", "codex", "--mode", "aggressive")
    assert hook_states(check(machine, "codex")) == {"rtk": "pending", "rescue": "pending"}

    trust_codex_hooks(machine)

    assert hook_states(check(machine, "codex")) == {"rtk": "fired", "rescue": "fired"}
    assert not (machine.folder / "ran").exists()


def test_a_projects_codex_hook_is_pending_from_a_subfolder_too(machine):
    machine.add_real("codex", "rtk", "tokenmax")
    git_init(machine)
    machine.run("install", "codex", "--mode", "aggressive", "--scope", "project")
    (machine.project / "sub").mkdir()

    assert hook_states(check(machine, "codex", cwd=machine.project / "sub")) == {
        "rtk": "pending",
        "rescue": "pending",
    }


def test_gemini_follows_the_folders_trust(machine):
    machine.add_real("gemini", "rtk", "tokenmax")
    allow_rtk(machine, "gemini")
    machine.run("install", "gemini", "--mode", "aggressive", "--scope", "project")
    assert hook_states(check(machine, "gemini")) == {"rtk": "pending", "rescue": "pending"}

    rules = machine.write(
        ".gemini/trustedFolders.json", json.dumps({str(machine.project): "TRUST_FOLDER"})
    )
    assert hook_states(check(machine, "gemini")) == {"rtk": "fired", "rescue": "fired"}

    rules.write_text(json.dumps({str(machine.folder): "DO_NOT_TRUST"}))
    assert check(machine, "gemini")["status"] == "not_checked"


def test_people_see_the_sizes_and_that_nothing_is_installed(machine):
    machine.add_real("claude")
    machine.write(".claude/CLAUDE.md", "[red]Mine.\n" * 200)

    shown = machine.run("doctor", "--live", "claude").stdout

    assert "not checked" in shown
    assert "tokenmax install claude" in shown
    assert "2,200 bytes in ~/.claude/CLAUDE.md" in shown
