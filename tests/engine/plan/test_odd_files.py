"""Files as users really keep them come back exactly, or are refused with file, line and way out."""

import json
import os
import shutil

import pytest
from support.homes import (
    CLAUDE,
    CODEX,
    COMMAND,
    END,
    GEMINI,
    GUARD,
    NOTES,
    SETTINGS,
    START,
    drift,
    furnish,
    hook_commands,
    statuses,
)

BOM = b"\xef\xbb\xbf"
BLOCK = f"{START}\nx\n{END}\n".encode()


def round_trip(machine, check=lambda: None):
    before = machine.snapshot()
    machine.run("install", "all")
    assert drift(machine) == {}
    check()
    machine.run("uninstall", "all")
    assert machine.snapshot() == before


def refused(machine, name, line=None):
    before = machine.snapshot(state=True)
    result = machine.json("install", "all", "--force", code=1)
    assert (result["status"], result["errorCode"]) == ("failed", "preflight_failed")
    assert set(statuses(result).values()) - {"skipped"} == {"failed"}
    assert result["agents"]["claude"]["recoveryHint"]
    assert result["error"].startswith(f"{machine.home / name}:{line or ''}")
    assert machine.snapshot(state=True) == before
    return result["error"]


@pytest.mark.parametrize(
    "data",
    [
        b"",
        BOM,
        BOM + NOTES,
        b"No final newline",
        b"Blank lines\n\n\n\n",
        "R\xe8gles\n".encode("latin-1"),
        b"```\n" + BLOCK + b"```\n",
        b"<details>\n~~~\n" + BLOCK + b"~~~\n</details>\n",
        f"- like so:\n  ```\n  {START}\n  ```\n".encode(),
        f"It opens with {START} here.\n\n    {END}\n".encode(),
    ],
)
def test_markdown(machine, data):
    machine.write(CLAUDE, data)

    def check():
        assert machine.read(CLAUDE).startswith(data)
        assert machine.read(CLAUDE).endswith(f"\n{END}\n".encode())

    round_trip(machine, check)


def test_crlf_stays_crlf(machine):
    for name, data in ((CLAUDE, NOTES), (SETTINGS, b'{\n\t"a": 1\n}')):
        machine.write(name, data.replace(b"\n", b"\r\n"))

    def check():
        for name in (CLAUDE, SETTINGS):
            assert b"\n" not in machine.read(name).replace(b"\r\n", b"")
        assert b'1,\r\n\t"hooks": {\r\n\t\t"PreToolUse"' in machine.read(SETTINGS)

    round_trip(machine, check)


def test_line_ends_converted_after_the_install_are_no_edit(machine):
    machine.write(CLAUDE, NOTES)
    machine.run("install", "claude")
    for name in (CLAUDE, COMMAND, SETTINGS):
        machine.write(name, machine.read(name).replace(b"\n", b"\r\n"))

    assert drift(machine) == {}
    machine.run("uninstall", "claude")
    assert machine.read(CLAUDE) == NOTES.replace(b"\n", b"\r\n")


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"{ }",
        BOM + b'{"z":1,"a":2}',
        b'{"hooks": {"PreToolUse": []}}\n',
        b'{\n   "n": 18014398509481985, "f": 2.50,\n   "s": "\\u00e9 \\/ // \xc3\xa9"\n}\n\n',
        b'{"a": ' + b"[" * 199 + b"]" * 199 + b"}",
    ],
)
def test_settings(machine, data):
    machine.write(SETTINGS, data)

    def check():
        assert hook_commands(machine) == [GUARD]
        kept = json.loads(machine.read(SETTINGS)) | {"hooks": None}
        assert kept == json.loads(data or "{}") | {"hooks": None}

    round_trip(machine, check)


@pytest.mark.parametrize(
    ("name", "data", "line", "cause"),
    [
        (CLAUDE, "a\n".encode("utf-16"), 1, "UTF-16"),
        (CLAUDE, "a\n".encode("utf-16-le"), 1, "UTF-16"),
        (CODEX, f"a\n\n{START}\nb\n".encode(), 3, "no end marker"),
        (CODEX, f"a\n{END}\n{START}\n".encode(), 2, "no start marker"),
        (CODEX, f"{START}\n".encode() + BLOCK, 2, "doubled"),
        (GEMINI, BLOCK + b"a\n" + BLOCK, 5, "twice"),
        (GEMINI, b"a\n\n```sh\nls\n", 3, "never closed"),
        (SETTINGS, b'{\n"a": 1\n"b": 2}', 3, "invalid JSON"),
        (SETTINGS, b'{\n"a": 1,\n}', 2, "comma"),
        (SETTINGS, b'{\n"a": NaN}', 2, "NaN"),
        (SETTINGS, b'{\n// why\n"a": 1}', 2, "comment"),
        (SETTINGS, b"[]", 1, "must be an object"),
        (SETTINGS, b'{\n"hooks": null}', 2, "hooks must be an object"),
        (SETTINGS, b'{"hooks":\n{"PreToolUse": {}}}', 2, "hooks.PreToolUse must be a list"),
        (SETTINGS, b'{"hooks": {"PreToolUse": [\n\n"x"]}}', 3, "must be an object"),
        (SETTINGS, b'{"a": ' + b"[" * 200 + b"]" * 200 + b"}", None, "deeper than 200"),
        (SETTINGS, b"[" * 100_000, None, "deeper than 200"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_edited_safely(machine, name, data, line, cause):
    machine.write(name, data)

    assert cause in refused(machine, name, line)


def test_a_file_over_16_mb(machine):
    os.truncate(machine.write(CLAUDE, ""), 16 * 1024 * 1024 + 1)

    assert "16 MB" in refused(machine, CLAUDE)


def test_what_is_not_a_file(machine):
    (machine.home / ".claude").mkdir()
    os.mkfifo(machine.home / CLAUDE)
    assert "not a regular file" in refused(machine, CLAUDE)

    (machine.home / CLAUDE).unlink()
    (machine.home / CLAUDE).symlink_to("CLAUDE.md")
    assert "links" in refused(machine, CLAUDE)

    (machine.home / CLAUDE).unlink()
    machine.write(".claude/commands", "a file")
    assert "not a folder" in refused(machine, COMMAND)


def test_broken_settings_do_not_matter_without_hooks(machine):
    machine.write(SETTINGS, "{ nope")

    machine.run("install", "claude", "--no-hooks")
    machine.run("uninstall", "claude")

    assert machine.read(SETTINGS) == b"{ nope"


@pytest.mark.parametrize(
    ("link", "target", "written"),
    [
        (CLAUDE, "../dotfiles/claude/CLAUDE.md", "dotfiles/claude/CLAUDE.md"),
        (".claude", "dotfiles/claude", "dotfiles/claude/CLAUDE.md"),
        (CLAUDE, "../dotfiles/new.md", "dotfiles/new.md"),
        (".claude", "dotfiles/not/yet", "dotfiles/not/yet/CLAUDE.md"),
    ],
)
def test_links_stay_links(machine, link, target, written):
    machine.write("dotfiles/claude/CLAUDE.md", NOTES)
    (machine.home / link).parent.mkdir(exist_ok=True)
    (machine.home / link).symlink_to(target)

    def check():
        assert os.readlink(machine.home / link) == target
        assert START.encode() in machine.read(written)

    round_trip(machine, check)


@pytest.mark.parametrize("order", [("claude", "codex"), ("codex", "claude")])
def test_two_agents_share_one_block_until_the_last_leaves(machine, order):
    machine.write(CODEX, "No final newline")
    (machine.home / ".claude").mkdir()
    (machine.home / CLAUDE).symlink_to("../.codex/AGENTS.md")
    before = machine.snapshot()
    machine.run("install", "codex")
    assert list(machine.json()["agents"]) == ["codex"]
    machine.run("install", "claude")

    machine.run("uninstall", order[0])
    assert machine.read(CODEX).count(START.encode()) == 1
    assert (list(machine.json()["agents"]), drift(machine)) == ([order[1]], {})
    machine.run("uninstall", order[1])
    assert machine.snapshot() == before


def test_a_folder_moved_behind_a_link_is_not_removed_from_under_it(machine):
    machine.run("install", "claude")
    shutil.move(machine.home / ".claude", machine.home / "dotfiles")
    (machine.home / ".claude").symlink_to("dotfiles")

    machine.run("uninstall", "claude")

    assert machine.read(CLAUDE) == b""


def test_a_hard_link_is_refused(machine):
    os.link(machine.write(CODEX, NOTES), machine.home / "twin.md")

    assert "hard link" in refused(machine, CODEX)


def test_a_read_only_file_is_refused_but_diff_shows_what_to_paste(machine):
    machine.write(CODEX, NOTES).chmod(0o444)

    assert "read-only" in refused(machine, CODEX)
    assert f"+{START}" in machine.run("diff", "codex").stdout


@pytest.mark.parametrize("name", ['d\'été 家 "old" $(x) [b]', "caf\udce9"])
def test_a_home_with_an_odd_name_can_be_moved(machine, name):
    furnish(machine)
    machine.write(CLAUDE, "No final newline")
    first, before = machine.home, machine.snapshot()
    machine.env["HOME"] = str(first.rename(machine.folder / name))
    machine.run("install", "all", "--mode", "aggressive")
    machine.run("history")

    (machine.folder / name).rename(first)
    machine.env["HOME"] = str(first)

    assert drift(machine) == {}
    machine.run("uninstall", "all")
    assert machine.snapshot() == before
