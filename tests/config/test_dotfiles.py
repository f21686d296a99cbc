"""~/.tokenmax/config.toml, on one machine and on several."""

import json
import shutil
import tomllib

import pytest
from support.homes import SETTINGS, add_tools, drift, furnish, replace, statuses
from support.levers import CLAUDE, add_skills, settings
from support.teams import another_machine, changes, commit

FILE = ".tokenmax/config.toml"
FOLDERS = (".claude", ".codex", ".gemini")


def saved(machine):
    return tomllib.loads(machine.read(FILE).decode())


def files(machine):
    found = (path for folder in FOLDERS for path in (machine.home / folder).rglob("*"))
    return {path.relative_to(machine.home): path.read_bytes() for path in found if path.is_file()}


def usual_install(machine):
    """With tokenmax where uv and pipx put it, so that hook lines name no path."""
    machine.write(".local/bin/tokenmax", "#!/bin/sh\n").chmod(0o755)
    return machine


@pytest.mark.parametrize(("first", "second"), [(["rtk"], ["qmd"]), (["qmd"], ["rtk"])])
def test_a_fresh_machine_gets_the_same_bytes_whatever_its_tools(machine, first, second):
    old = usual_install(another_machine(machine, "old", *first))
    new = usual_install(another_machine(machine, "new", *second))
    old.run("tune", "--set", "lean", "--set", "effort=low")
    old.run("install", "all")
    old.run("install", "all", "--mode", "aggressive")
    old.run("tune", "--set", "compact-at=200000", "--save")
    new.write(FILE, old.read(FILE))

    said = new.run("install").stderr

    assert files(new) == files(old)
    assert new.read(FILE) == old.read(FILE)
    assert f"Not found: {first[0]}." in said
    new.run("status", "--check")
    old.run("status", "--check")


def test_two_homes_take_turns_and_their_dotfiles_stay_clean(machine):
    ann = usual_install(another_machine(machine, "ann", "rtk", "rg"))
    bob = usual_install(another_machine(machine, "bob", "fastmod"))
    furnish(ann)
    (dotfiles := machine.folder / "dotfiles").mkdir()
    for folder in FOLDERS:
        shutil.move(ann.home / folder, dotfiles / folder)
    for home in ann.home, bob.home:
        (home / ".tokenmax").mkdir()
        (home / FILE).symlink_to(dotfiles / "tokenmax.toml")
        for folder in FOLDERS:
            (home / folder).symlink_to(dotfiles / folder)
    commit(ann, dotfiles)
    turns = [
        (ann, "install --mode aggressive --save"),
        (bob, "tune --set compact-at=200000 --set lean"),
        (ann, "tune --set compact-at=250000 --unset lean"),
        (bob, "install --mode stable --tools rg"),
    ]

    for who, words in turns:
        who.run(*words.split())
        assert changes(who, dotfiles)
        commit(who, dotfiles)
        for other in bob, ann:
            other.run("install")
            other.run("status", "--check")
            assert changes(other, dotfiles) == "", words
    assert (ann.home / FILE).is_symlink()
    assert saved(ann)["levers"]["claude"] == {"compact-at": 250_000}


def test_the_file_outranks_memory_and_a_flag_updates_it_with_its_comments(machine):
    machine.run("install", "--mode", "aggressive")
    machine.write(FILE, '# Mine.\r\nmode = "stable"  # for now\r\n\r\n[trim]\r\nnever = ["x"]\r\n')

    assert drift(machine)
    assert machine.json("install")["mode"] == "stable"
    assert b"hook trim" not in machine.read(SETTINGS)

    machine.run("install", "--mode", "aggressive", "--no-rtk-hook")
    assert machine.read(FILE) == (
        b'# Mine.\r\nmode = "aggressive"  # for now\r\nhooks = { rtk = false }\r\n'
        b'\r\n[trim]\r\nnever = ["x"]\r\n'
    )
    assert b"rtk" not in machine.read(SETTINGS)


def test_a_file_with_no_choice_of_an_install_changes_none(machine):
    machine.run("install", "--mode", "aggressive")
    machine.write(FILE, 'trim.never = ["make"]\n')

    assert machine.json("install")["changed_files"] == []
    machine.run("install", "--save")
    assert saved(machine)["mode"] == "aggressive"
    assert saved(machine)["trim"] == {"never": ["make"]}


def test_a_named_lever_that_differs_is_drift_and_the_users_value_comes_back(machine):
    own = machine.write(".codex/config.toml", "model_auto_compact_token_limit = 99_000\n")
    machine.write(FILE, 'agents = ["codex"]\n[levers.codex]\ncompact-at = 200_000\n')

    machine.run("install")
    assert b"200000" in own.read_bytes()
    machine.run("uninstall", "all")
    assert own.read_bytes() == b"model_auto_compact_token_limit = 99_000\n"

    machine.run("install")
    replace(machine, own, "200000", "150000")
    assert drift(machine) == {".codex/config.toml": "content_changed"}
    machine.run("repair")
    assert b"200000" in own.read_bytes()


def test_what_the_user_had_before_saving_is_theirs_afterwards(machine):
    machine.write(".codex/config.toml", "model_auto_compact_token_limit = 200_000\n")
    machine.write(SETTINGS, '{"autoCompactWindow": 233000}')
    before = files(machine)

    machine.run("tune", "--set", "compact-at=200000", "--set", "lean", "--save")
    assert saved(machine)["levers"]["codex"]["compact-at"] == 200_000
    machine.run("install", "all")
    machine.run("uninstall", "all")

    assert files(machine) == before


def test_saving_does_not_take_back_a_value_that_the_user_changed(machine):
    machine.run("tune", "codex", "--set", "compact-at=200000")
    replace(machine, ".codex/config.toml", "200000", "150000")

    machine.run("install", "--save")

    assert "levers" not in saved(machine)
    assert b"150000" in machine.read(".codex/config.toml")


def test_levers_alone_are_saved_and_followed_without_the_guidance(machine):
    machine.run("tune", "claude", "--set", "compact-at=200000", "--save")
    new = another_machine(machine, "new")
    new.write(FILE, machine.read(FILE))

    new.run("install")

    assert files(new) == files(machine)
    machine.run("status", "--check")
    assert list(statuses(new.json("install", "all")).values()) == ["installed"] * 3 + ["skipped"]


def test_an_agent_that_this_machine_lacks_is_skipped_and_stays_in_the_file(machine):
    machine.run("install", "--save")
    new = another_machine(machine, "new", agents=False)
    new.write(".codex/AGENTS.md", "")
    new.write(FILE, machine.read(FILE))
    add_tools(new, "qmd")

    assert statuses(new.json("install", "--save"))["claude"] == "skipped"
    assert new.read(FILE) == machine.read(FILE)
    new.run("status", "--check")


def test_saving_is_planned_and_rolled_back_like_any_change(machine):
    path = machine.home / FILE

    assert str(path) in machine.json("install", "--save", "--dry-run")["planned_files"]
    assert not path.exists()
    machine.run("install")
    assert machine.json("install", "--save")["changed_files"] == [str(path)]
    before = machine.snapshot(), path.read_bytes()

    machine.run("tune", "--set", "lean")
    machine.run("rollback")
    assert (machine.snapshot(), path.read_bytes()) == before

    machine.run("rollback", machine.json("history")["runs"][2]["runId"])
    assert not path.exists()


def test_rollback_keeps_a_file_that_was_edited_since(machine):
    machine.run("install", "--save")
    edited = machine.write(FILE, machine.read(FILE) + b"# mine\n").read_bytes()

    assert "has changed since" in machine.run("rollback").stderr
    assert machine.read(FILE) == edited


def test_a_run_that_changed_only_the_file_rolls_back(machine):
    own = machine.write(".codex/config.toml", "model_auto_compact_token_limit = 200_000\n")
    machine.run("tune", "codex", "--set", "compact-at=200000", "--save")
    machine.run("tune", "codex", "--unset", "compact-at")

    machine.run("rollback")

    assert saved(machine)["levers"] == {"codex": {"compact-at": 200_000}}
    machine.run("uninstall", "all")
    assert own.read_bytes() == b"model_auto_compact_token_limit = 200_000\n"


@pytest.mark.parametrize("saving", [("install", "claude"), ("tune", "claude", "--set", "effort")])
def test_a_first_save_leaves_out_what_the_user_took_out_of_a_lever(machine, saving):
    add_skills(machine)
    machine.run("tune", "claude", "--set", "lean", "--set", "quiet-skills=deploy,notes")
    found = settings(machine, CLAUDE)
    found["permissions"]["deny"].remove("ScheduleWakeup")
    del found["skillOverrides"]["notes"]
    machine.write(CLAUDE, json.dumps(found))

    machine.run(*saving, "--save")
    machine.run("install")

    levers = saved(machine)["levers"]["claude"]
    assert (levers["lean"], levers["quiet-skills"]) == ({"keep": ["wakeups"]}, ["deploy"])
    for key in ("permissions", "skillOverrides"):
        assert settings(machine, CLAUDE)[key] == found[key]
    machine.run("status", "--check")


def test_with_levers_alone_in_the_file_diff_agrees_with_install_which_names_the_way_on(machine):
    machine.run("tune", "--set", "lean", "--save")

    assert machine.json("diff")["planned_files"] == []
    assert machine.json("diff", "all")["planned_files"]
    assert "`tokenmax install all` adds the guidance" in machine.run("install").stderr
    assert "levers alone" not in machine.run("install", "all").stderr


def test_a_lever_that_differs_from_the_file_is_shown_as_drift_with_the_value_asked_for(machine):
    machine.run("tune", "claude", "--set", "compact-at=200000", "--save")
    machine.write(CLAUDE, '{"autoCompactWindow": 300000}')

    shown = machine.run("status").stdout

    assert "yours" not in shown
    assert "config.toml asks for compact-at=200000" in " ".join(shown.split())


@pytest.mark.parametrize("flags", [(), ("--no-rtk-hook",)])
def test_the_choice_of_the_rtk_hook_outlasts_a_time_without_hooks(machine, flags):
    machine.run("install", "claude", "--mode", "aggressive", *flags, "--save")
    before = machine.read(SETTINGS), saved(machine)

    machine.run("install", "claude", "--no-hooks")
    machine.run("install")
    machine.run("install", "claude", "--hooks")

    assert (json.loads(machine.read(SETTINGS)), saved(machine)) == (
        json.loads(before[0]),
        before[1],
    )


def test_tune_with_no_target_keeps_to_the_files_agents(machine):
    machine.run("install", "claude", "--save")

    said = machine.run("tune", "--set", "lean").stdout

    assert list(saved(machine)["levers"]) == ["claude"]
    assert not (machine.home / ".codex/config.toml").exists()
    assert "Codex skipped: the config file does not list it." in said
    machine.run("tune", "all", "--set", "lean")
    assert list(saved(machine)["levers"]) == ["claude", "codex", "gemini"]
