"""New levers, on a copy of the product in which no general file is changed."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support.conversations import Move, record
from support.homes import drift, replace
from support.levers import CLAUDE, levers, settings

ROOT = Path(__file__).parents[2]
FILE = """
[[part]]
id = "{name}"
kind = "file"
levers = {levers}
user = "skills/toy/{name}"
project = ".claude/skills/toy/{name}"
template = "{name}"
"""
HOOK = """
[[part]]
id = "toy hook"
kind = "hook"
levers = ["toy"]
user = "settings.json"
project = ".claude/settings.json"
key = ["hooks", "Stop"]
pattern = 'hook toy'
value.hooks = [{ type = "command", command = "tokenmax hook toy" }]
"""
LEVERS = {
    "toy": 'kind = "number"\ntakes = "N"\ndefault = 3\nleast = 1\nmost = 9',
    # These two share two files.
    "tick": 'kind = "number"\ntakes = "N"\ndefault = 2\nleast = 1\nmost = 9',
    "tock": 'kind = "switch"',
    "banner": """kind = "switch"
saves = false
sets = [{ key = "banner", value = { command = "tokenmax hook toy" }, computed = "around_theirs" }]
""",
    "per-model": """kind = "number"\ntakes = "N"\ndefault = 5\nleast = 1\nmost = 9
sets = [{ key = "by.<%name%>.models.<%name%>.limit", computed = "for_each_model" }]
""",
    "per-release": """kind = "switch"
sets = [{ key = "old", before = "2.0", fatal = true }, { key = "new", since = "2.0" }]
""",
}
HANDLER = """
HOOKS.append(Hook("toy", lambda: "Played."))
"""
COMPUTED = """
def around_theirs(view, ours):
    theirs = view.setting(view.settings_path("claude", view.scope), "banner") or {"command": ":"}
    own = theirs["command"].removesuffix(f"; {ours['command']}")
    return theirs | {"command": f"{own}; {ours['command']}"}

def for_each_model(view, value):
    return {tuple(name.split("/")): value for name in view.setting(view.host.home / "models.json")}
"""
REPLAY = """
from tokenmax.audit.effects import shrink_prefix
from tokenmax.audit.proposals import Policy, Proposal

def propose(review, lever, asked):
    effect = shrink_prefix(review.facts, lambda each: 30_000)
    return Proposal(asked or 4, effect, "It is fun.", Policy.ALWAYS)
"""


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    copy = tmp_path_factory.mktemp("product")
    for name in ("src", "installers", "templates"):
        shutil.copytree(ROOT / name, copy / name)
    owners = {"toy.json": ["toy"], "mod.js": ["tick", "tock"], "mod.json": ["tick", "tock"]}
    parts = HOOK + "".join(FILE.format(name=name, levers=it) for name, it in owners.items())
    recipe = copy / "installers/claude.toml"
    recipe.write_text(recipe.read_text().replace("\n[[part]]", f"{parts}\n[[part]]", 1))
    entry = '\n[lever.{}]\ndoes = "Plays"\ngives_up = "Time"\n{}\n'
    additions = {
        "installers/claude.toml": "".join(entry.format(*it) for it in LEVERS.items()),
        "templates/toy.json": "<%levers%>\n",
        "templates/mod.js": "const levers = <%levers%>;\n",
        "templates/mod.json": '{"name": "toy"}\n',
        "src/tokenmax/adapters/claude/hook.py": HANDLER,
        "src/tokenmax/adapters/claude/levers.py": COMPUTED,
        "src/tokenmax/audit/levers/toy.py": REPLAY,
    }
    for name, text in additions.items():
        with (copy / name).open("a") as file:
            file.write(text)
    return copy


@pytest.fixture
def toy(machine, product):
    machine.env["PYTHONPATH"] = str(product / "src")
    machine.write(CLAUDE, "{}\n")
    return machine


def test_a_lever_with_a_hook_a_file_and_a_replay_goes_through_every_command(toy):
    record(toy.home, "claude", [Move()] * 5)
    offer = toy.json("audit", "claude")["agents"]["claude"]["levers"]["toy"]
    assert (offer["value"], offer["recommended"], offer["saving_usd"] > 0) == (4, True, True)
    before, file = toy.snapshot(), toy.home / ".claude/skills/toy/toy.json"

    assert "toy=4" in toy.run("tune", "claude", "--save").stdout
    assert levers(toy, "claude")["toy"] == (4, "set")
    assert json.loads(file.read_text()) == {"toy": 4}
    line = settings(toy, CLAUDE)["hooks"]["Stop"][0]["hooks"][0]["command"]
    assert subprocess.check_output(line, shell=True, env=toy.env, text=True) == "Played."
    toy.run("status", "--check")

    replace(toy, ".tokenmax/config.toml", "toy = 4", "toy = 7")
    toy.run("status", "--check", code=1)
    toy.run("repair", "all")
    assert json.loads(file.read_text()) == {"toy": 7}

    toy.run("uninstall", "all")
    assert toy.snapshot() == before


def test_a_teammate_gets_its_parts_from_the_project_and_can_remove_them(toy):
    toy.run("tune", "claude", "--set=toy", "--set=tock", "--set=tick", "--scope=project", "--save")
    shutil.rmtree(toy.home / ".tokenmax")

    toy.run("status", "--check", "--scope=project")
    toy.run("repair", "all", "--scope=project")
    assert levers(toy, "claude", "--scope=project") == {
        "toy": (3, "set"),
        "tick": (2, "set"),
        "tock": (True, "set"),
    }
    assert toy.json("status", "--scope=project")["agents"]["claude"]["status"] == "tuned"
    toy.run("uninstall", "all", "--scope=project")
    assert [path.name for path in toy.project.iterdir()] == ["tokenmax.toml"]


@pytest.mark.parametrize("scope", ["user", "project"])
def test_files_that_two_levers_share_follow_both_and_go_with_the_last(toy, scope):
    before, where = toy.snapshot(), f"--scope={scope}"
    mod = (toy.home if scope == "user" else toy.project) / ".claude/skills/toy/mod.js"
    for flag, left in {
        "--set=tick=5": {"tick": 5},
        "--set=tock": {"tick": 5, "tock": True},
        "--unset=tick": {"tock": True},
    }.items():
        toy.run("tune", "claude", flag, where)
        assert mod.read_text() == f"const levers = {json.dumps(left)};\n"
        assert levers(toy, "claude", where) == {name: (it, "set") for name, it in left.items()}
        toy.run("status", "--check", where)

    toy.run("tune", "claude", "--unset=tock", where)
    assert toy.snapshot() == before


def test_a_levers_file_is_repaired_when_lost_and_kept_when_edited(toy):
    before, mod = toy.snapshot(), toy.home / ".claude/skills/toy/mod.js"
    toy.run("tune", "claude", "--set=tock")
    ours = mod.read_text()
    mod.unlink()
    assert list(drift(toy).values()) == ["missing"]
    toy.run("repair", "all")
    assert mod.read_text() == ours
    assert not (toy.home / ".claude/CLAUDE.md").exists()

    mod.write_text("Mine.\n")
    for words in ("tune claude --set=tick", "uninstall all"):
        assert any("You edited the mod.js" in it for it in toy.json(*words.split())["warnings"])
        assert mod.read_text() == "Mine.\n"
    toy.run("uninstall", "all", "--force")
    assert toy.snapshot() == before


@pytest.mark.parametrize("way_back", ["tune claude --unset=banner", "uninstall all"])
@pytest.mark.parametrize("saving", [[], ["--save"]])
def test_a_value_that_is_wrapped_comes_back_byte_for_byte(toy, way_back, saving):
    own = b'{\r\n\t"banner": { "pad":1e0,"command" : "echo \\u0041" }\r\n}'
    toy.write(CLAUDE, own)

    toy.run("tune", "claude", "--set=banner", *saving)

    line = settings(toy, CLAUDE)["banner"]["command"]
    assert subprocess.check_output(line, shell=True, env=toy.env, text=True) == "A\nPlayed."
    assert levers(toy, "claude") == {"banner": (True, "set")}
    assert toy.json("tune", "claude", "--set=banner")["runId"] is None
    toy.run("status", "--check")
    toy.run(*way_back.split())
    assert toy.read(CLAUDE) == own


def test_a_lever_that_saves_nothing_is_not_in_the_audit(toy):
    record(toy.home, "claude", [Move()])
    toy.run("tune", "claude", "--set=banner")
    assert "banner" not in toy.run("audit", "claude", "--json").stdout


def test_keys_may_follow_the_models_in_use(toy):
    toy.write("models.json", '["a/one-1.5", "b/two"]')
    toy.run("tune", "claude", "--set=per-model")
    assert settings(toy, CLAUDE)["by"]["a"] == {"models": {"one-1.5": {"limit": 5}}}

    toy.write("models.json", '["b/two"]')
    toy.run("tune", "claude", "--set=per-model=6")
    assert settings(toy, CLAUDE) == {"by": {"b": {"models": {"two": {"limit": 6}}}}}
    assert levers(toy, "claude") == {"per-model": (6, "set")}
    toy.run("uninstall", "all")
    assert toy.read(CLAUDE) == b"{}\n"


def test_keys_may_follow_the_release_and_repair_catches_an_upgrade(toy):
    toy.add_script("claude", "echo 1.19.0")
    assert toy.json("tune", "claude", "--set=per-release")["warnings"] == []
    assert (settings(toy, CLAUDE), drift(toy)) == ({"old": True}, {})

    toy.add_script("claude", "echo 2.2.0")
    assert list(drift(toy).values()) == ["outdated"]
    toy.run("repair", "all")
    assert settings(toy, CLAUDE) == {"new": True}
