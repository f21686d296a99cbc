import os
import subprocess
import tomllib

import pytest
from support.trials import Lab


def git(machine, *words):
    identity = ["-c", "user.name=dev", "-c", "user.email=dev@localhost"]
    return subprocess.check_output(
        ["git", *identity, *words], cwd=machine.project, env=machine.env, text=True
    ).strip()


def commit(machine, files):
    for name, text in files.items():
        machine.write(machine.project / name, text)
    git(machine, "init", "-q")
    git(machine, "add", *files)
    git(machine, "commit", "-qm", "Change")
    return git(machine, "rev-parse", "HEAD")


def test_the_default_example_compares_the_modes_with_the_agent_on_path(machine):
    machine.add_script("codex", "exit 1")

    written = machine.json("trial", "init", "new/trial")

    assert (written["agent"], written["model"]) == ("codex", "gpt-6.3-astra")
    assert written["arms"] == ["control", "stable", "aggressive", "tuned"]
    assert len(written["tasks"]) == 8
    assert "not a sandbox" in (machine.project / "new/trial/trial.toml").read_text()


@pytest.mark.parametrize("existing", ["trial.toml", "tasks/log-hunt/key/check.py"])
def test_nothing_is_overwritten(machine, existing):
    machine.write(machine.project / existing, "mine")
    before = machine.snapshot()

    assert "exists already" in machine.run("trial", "init", ".", code=1).stderr
    assert machine.snapshot() == before


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--prompt", "Fix it"], 2, "both --prompt and --check"),
        (["--prompt", "Fix it", "--check", "true"], 1, "not in a git repository"),
        (["--example", "settings", "--agent", "gemini"], 1, "settings of Claude Code"),
    ],
)
def test_a_wrong_call_writes_nothing(machine, flags, code, message):
    assert message in machine.run("trial", "init", "t", *flags, code=code).stderr
    assert not list(machine.project.iterdir())


def test_a_prompt_stays_text(machine):
    commit(machine, {"a": ""})
    prompt, check = 'Fix "it"\n[[arm]]\n\\ \x1b $HOME ü', """test "$(cat 'a')" = b"""

    machine.run("trial", "init", "t", "--prompt", prompt, "--check", check)

    (task,) = tomllib.loads((machine.project / "t/trial.toml").read_text("utf-8"))["task"]
    assert (task["prompt"], task["check"]) == (prompt, check)


@pytest.mark.real
def test_an_own_task_starts_from_the_commit_alone_in_the_same_subfolder(machine):
    lab = Lab(machine)
    commit(machine, {"app/old.txt": ""})
    start = commit(machine, {"app/state.txt": "start"})
    check = "pwd; cat state.txt; echo; ls; git log --all --format=%H"
    flags = ["--prompt", "Look.", "--check", check]
    written = machine.json("trial", "init", "../t", *flags, cwd=machine.project / "app")
    commit(machine, {"app/state.txt": "solved", "app/later.txt": ""})
    lab.file = machine.project / "t"
    before = {name: entry for name, entry in machine.snapshot().items() if ".git/" in name}

    result = lab.rehearse("--arm", "control", "--reps", "1")

    assert "uncommitted" in written["warnings"][0]
    assert result["warnings"] == ['Task "task-1" passes its check with no work done.']
    log = lab.artefact("run.log", task="task-1")
    assert log.endswith(f"/project/app\nstart\nold.txt\nstate.txt\n{start}\n")
    assert before.items() <= machine.snapshot().items()


@pytest.mark.real
def test_a_committed_key_is_refused(machine):
    lab = Lab(machine)
    commit(machine, {"answers/a.txt": "42"})
    lab.write(tasks=[{"fixture": None, "repo": ".", "commit": "HEAD", "key": "answers"}])

    assert "would see the key" in lab.rehearse(code=1)["error"]


@pytest.mark.real
def test_a_control_that_has_the_guidance_or_the_users_venv_is_named(machine):
    lab = Lab(machine)
    machine.run("install", "claude", "--scope", "project")
    guidance = ".claude/rules/tokenmax.md"
    start = commit(machine, {guidance: (machine.project / guidance).read_text(), "app/a": ""})
    machine.write(machine.project / ".venv/pyvenv.cfg", "")
    machine.env["PATH"] += f"{os.pathsep}{machine.project / '.venv/bin'}"
    lab.write(tasks=[{"fixture": None, "repo": "app", "commit": "HEAD"}])

    venv, control = lab.rehearse("--dry-run")["warnings"]

    assert f"share your virtual environment {machine.project / '.venv'}" in venv
    assert control.startswith(f"Commit {start[:10]} holds tokenmax's guidance")
