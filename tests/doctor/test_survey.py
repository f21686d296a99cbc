import pytest
from support.fixtures import machine as machine
from support.homes import CLAUDE, SETTINGS, START, add_tools, statuses


def test_doctor_reports_agents_tools_and_how_to_get_the_rest(machine):
    machine.remove_program("gemini")

    result = machine.json("doctor")

    assert statuses(result) == {
        "claude": "present",
        "codex": "present",
        "gemini": "missing",
        "opencode": "missing",
    }
    assert result["agents"]["gemini"]["reason"] == "not found"
    assert result["agents"]["codex"]["root"] == str(machine.home / ".codex")
    assert (result["agents"]["codex"]["version"], result["tools"]["rg"]["version"]) == (
        "99.0.0",
        "14.1.0",
    )
    assert "npm install -g @tobilu/qmd, with Node 22" in machine.run("doctor").stdout


@pytest.mark.real
def test_the_real_tools_are_recognised(machine):
    real = ("rg", "rtk", "ast-grep", "qmd")
    machine.add_real(*real)

    tools = machine.json("doctor")["tools"]

    assert {name for name, tool in tools.items() if tool["status"] == "present"} == set(real)
    assert machine.snapshot(state=True) == {}


def test_a_preflight_finding_is_shown_with_exit_0(machine):
    machine.write(CLAUDE, f"a\n{START}\n")

    (finding,) = machine.json("doctor")["preflight"]

    assert finding["error"].startswith(f"{machine.home / CLAUDE}:2:")


def test_an_old_agent_is_named(machine):
    machine.add_script("codex", "echo codex-cli 0.9.0")

    assert any("0.9.0 is older" in text for text in machine.json("doctor")["warnings"])


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ('[ "$1" = --version ] && echo rtk 0.1.0 || echo Rust Type Kit', "missing"),
        ('[ "$1" = --version ] && echo rtk 0.9.0 || echo minimizes LLM tokens', "present"),
    ],
)
def test_an_rtk_that_does_not_answer_gets_no_hook(machine, script, status):
    machine.add_script("rtk", script)

    assert machine.json("doctor")["tools"]["rtk"]["status"] == status
    assert any("rtk" in text for text in machine.json("install", "claude")["warnings"])
    assert not (machine.home / SETTINGS).exists()


def test_sg_is_told_from_its_namesake(machine):
    machine.add_script("sg", "echo 'Usage: sg group [[-c] command]'")
    assert "npm install" in machine.json("doctor")["tools"]["ast-grep"]["hint"]

    machine.add_script("sg", "echo ast-grep 0.20.0")
    assert "link it as ast-grep" in machine.json("doctor")["tools"]["ast-grep"]["hint"]


def test_probes_run_side_by_side_and_a_stuck_one_is_given_up(machine):
    add_tools(machine, "fastmod")
    machine.add_script("comby", "sleep 600")
    for name, other in (("rg", "qmd"), ("qmd", "rg")):  # each answers only once the other runs
        wait = f"until [ -e {machine.folder}/{other} ]; do sleep 0.05; done"
        machine.add_script(name, f"touch {machine.folder}/{name}; {wait}; echo {name} 1.0")

    tools = machine.json("doctor")["tools"]

    assert [tools[name]["status"] for name in ("rg", "qmd", "fastmod")] == ["present"] * 3
    assert "did not answer" in tools["comby"]["reason"]


def test_gemini_cli_is_told_not_to_start_twice_for_its_version(machine):
    machine.add_script("gemini", '[ "$GEMINI_CLI_NO_RELAUNCH" = true ] && echo 99.0.0')

    assert machine.json("doctor")["agents"]["gemini"]["version"] == "99.0.0"
