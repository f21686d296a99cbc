"""We call a folder trusted exactly when the agent does."""

import json
import subprocess

import pytest
from support.agents import git_init, host_of, run_agent, trust_codex_hooks
from support.homes import add_agents

from tokenmax.adapters.codex.trust import trust_level
from tokenmax.headless.script import Shell
from tokenmax.recipes.visibility import View, hidden_reasons

PROJECT = ("--scope", "project")


@pytest.mark.real
def test_a_git_worktree_has_the_trust_and_the_hooks_of_its_repository_in_codex(machine):
    def pending():
        return machine.json("status", *PROJECT)["agents"]["codex"]["pending"]

    machine.add_real("codex")
    git_init(machine)
    main, worktree = machine.project, machine.folder / "fix"
    git = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    for words in (["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", worktree]):
        subprocess.run([*git, *words], cwd=main, env=machine.env, check=True, capture_output=True)
    machine.write(".codex/config.toml", f'[projects."{main}"]\ntrust_level = "trusted"\n')
    machine.project = worktree
    machine.run("install", "codex", "--mode", "aggressive", *PROJECT)

    model, _ = run_agent(machine, "codex", [Shell("seq 30000")], trust_project=False)

    assert len(model.tool_results[0]) < 15_000  # and 40,000 without the cap
    assert "output cap" not in pending()
    assert f"the hooks of {main}" in str(pending())
    machine.run("install", "codex", "--mode", "aggressive", *PROJECT, cwd=main)
    trust_codex_hooks(machine)
    assert pending() == {}


@pytest.mark.parametrize(("platform", "level"), [("win32", "trusted"), ("linux", None)])
def test_codex_lower_cases_ascii_letters_on_windows(machine, platform, level):
    host = host_of(machine)._replace(cwd=machine.project / "Élan Shop", platform=platform)
    key = json.dumps(str(host.cwd).encode().lower().decode())
    machine.write(".codex/config.toml", f'[projects.{key}]\ntrust_level = "trusted"\n')

    assert trust_level(View(host, "project")) == level


@pytest.mark.parametrize(("platform", "trusted"), [("darwin", 1), ("win32", 1), ("linux", 0)])
def test_gemini_lower_cases_paths_on_macos_and_windows(machine, platform, trusted):
    host = host_of(machine)._replace(cwd=machine.project / "Élan Shop", platform=platform)
    rules = {str(host.cwd).lower(): "TRUST_FOLDER"}
    machine.write(".gemini/trustedFolders.json", json.dumps(rules))

    assert ("untrusted" not in str(hidden_reasons("gemini", View(host, "project")))) == trusted


@pytest.mark.real
@pytest.mark.parametrize(
    ("file", "variables", "named"),
    [
        ("elsewhere.json", {"GEMINI_CLI_TRUSTED_FOLDERS_PATH": "../home/elsewhere.json"}, None),
        (".gemini/trustedFolders.json", {"GEMINI_CLI_TRUSTED_FOLDERS_PATH": "none"}, "untrusted"),
        (".gemini/trustedFolders.json", {"GEMINI_RESTRICTED_MODE": "true"}, "RESTRICTED_MODE"),
        (".gemini/trustedFolders.json", {"GEMINI_CLI_TRUST_WORKSPACE": "false"}, "WORKSPACE"),
    ],
)
def test_geminis_variables(machine, file, variables, named):
    add_agents(machine)
    machine.write(file, json.dumps({str(machine.project): "TRUST_FOLDER"}))
    machine.env |= variables
    warnings = machine.json("install", "gemini", *PROJECT, "--force")["warnings"]

    model, _ = run_agent(machine, "gemini", trust_project=False, env=variables)

    loaded = any("Keep tool output small" in request.text for request in model.requests)
    assert loaded == (named is None) == ("untrusted" not in str(warnings))
    assert named is None or named in str(warnings)
