"""What users and their tools do to the files between one run and the next."""

import shutil

from support.homes import (
    CLAUDE,
    CODEX,
    COMMAND,
    NOTES,
    SETTINGS,
    START,
    add_tools,
    drift,
    replace,
)

PROJECT = ("--scope", "project")


def move_to_dotfiles(machine, name):
    path = machine.home / name
    target = machine.home / "dotfiles" / path.name
    target.parent.mkdir(exist_ok=True)
    path.symlink_to(path.rename(target))
    return target


def test_a_formatters_empty_lines_are_no_edit(machine):
    add_tools(machine, "rg")
    machine.run("install", "all", *PROJECT)
    for path in machine.project.rglob("*.md"):
        text = path.read_text().replace(f"{START}\n", f"{START}\n\n").replace("\n- ", " \n\n- ")
        path.write_text(text.rstrip("\n"))

    assert drift(machine, "--check", *PROJECT) == {}
    assert machine.json("repair", "all", *PROJECT)["changed_files"] == []
    assert machine.json("uninstall", "all", *PROJECT)["warnings"] == []
    assert list(machine.project.iterdir()) == []


def test_a_replaced_file_comes_back_though_ours_was_deleted(machine):
    path = machine.write(COMMAND, NOTES)
    machine.run("install", "claude", "--force")
    path.unlink()

    machine.run("uninstall", "claude")

    assert path.read_bytes() == NOTES
    machine.run("rollback")
    assert not path.exists()


def test_agents_that_share_a_block_share_its_tools(machine):
    add_tools(machine, "rg", "qmd", "ast-grep")
    machine.run("install", "claude", "--tools", "qmd")
    machine.run("install", "codex", "--tools", "ast-grep")
    (machine.home / CLAUDE).unlink()
    (machine.home / CLAUDE).symlink_to(machine.home / CODEX)

    machine.run("repair", "all")
    assert drift(machine) == {}
    machine.run("install", "codex", "--tools", "rg")
    machine.run("repair", "all")

    assert drift(machine) == {}
    assert b"`rg " in machine.read(CLAUDE)
    assert b"qmd" not in machine.read(CLAUDE)


def test_rollback_keeps_a_file_that_was_moved_into_dotfiles(machine):
    add_tools(machine, "rtk")
    machine.run("install", "claude")
    notes, settings, command = (move_to_dotfiles(machine, n) for n in (CLAUDE, SETTINGS, COMMAND))

    (warning,) = machine.json("rollback")["warnings"]

    assert (notes.read_text(), settings.read_text().strip()) == ("", "{}")
    assert f"a link to nothing: {command}" in warning


def test_rollback_gives_a_removed_file_its_mode_back(machine):
    machine.run("install", "claude")
    (machine.home / CLAUDE).chmod(0o600)
    before = machine.snapshot()
    machine.run("uninstall", "claude")

    machine.run("rollback")

    assert machine.snapshot() == before


def test_a_run_that_is_undone_says_so(machine):
    run_id = machine.json("install", "all")["runId"]
    machine.run("rollback")

    assert "already undone" in machine.json("rollback", run_id, code=1)["error"]


def test_a_cap_that_the_user_changed_is_theirs_after_aggressive(machine):
    machine.run("install", "codex", "--mode", "aggressive")
    replace(machine, ".codex/config.toml", "2000", "12000")

    machine.run("install", "codex", "--mode", "stable")

    assert drift(machine) == {}
    machine.run("repair", "all")
    machine.run("uninstall", "all", "--force")
    assert b"12000" in machine.read(".codex/config.toml")


def test_an_agent_that_has_left_can_be_forgotten(machine):
    machine.run("install", "all")
    machine.run("install", "gemini", *PROJECT)
    (machine.bin / "gemini").unlink()
    shutil.rmtree(machine.home / ".gemini")
    (machine.project / "GEMINI.md").unlink()

    assert "`tokenmax uninstall gemini`" in machine.json("status")["warnings"][0]
    machine.run("uninstall", "gemini")
    machine.run("repair", "all", *PROJECT)

    machine.run("status", "--check")
    machine.run("status", "--check", *PROJECT)
