"""What `tune` writes for each release and model, and what it leaves alone."""

import json
import shutil
from pathlib import Path

import pytest
from support.homes import drift

from tokenmax.edits import json_text
from tokenmax.recipes.settings import dig

FILE, PROJECT = ".config/opencode/opencode.json", ("--scope", "project")
UPGRADED = Path(__file__).parents[2] / "fixtures/usage/opencode/transcripts/upgraded/opencode"
SONNET = "claude-sonnet-5-5"
ALL = ["compact-at", "lean", "cache-ttl", "keep-warm", "side-model", "effort"]
pytestmark = pytest.mark.usefixtures("release")


def configure(machine, name=FILE, **settings):
    return machine.write(name, json.dumps({"model": f"anthropic/{SONNET}"} | settings, indent=2))


def tune(machine, *levers, flags=()):
    return machine.json("tune", "opencode", *(f"--set={it}" for it in levers), *flags)


def written(machine, *key, name=FILE):
    return dig(json_text.parse(machine.read(name).decode(), "jsonc").value, *key)


def limit(machine, provider="anthropic", model=SONNET, table="provider", **where):
    return written(machine, table, provider, "models", model, "limit", **where)


def states(machine):
    levers = machine.json("status", "opencode")["agents"]["opencode"]["levers"]
    return {name: it["state"] for name, it in levers.items()}


@pytest.mark.parametrize("major", [1, 2])
def test_every_lever_is_set_once_and_every_byte_comes_back(machine, release, major):
    release(major)
    machine.write(
        FILE, f'{{\n  "model": "anthropic/{SONNET}", // mine\n  "permission": {{}},\n}}\n'
    )
    before = machine.snapshot()

    tune(machine, *ALL)

    unset = {"keep-warm": "unset"} if major == 1 else {}
    assert states(machine) == dict.fromkeys(ALL, "set") | unset
    assert (drift(machine), tune(machine, *ALL)["changed_files"]) == ({}, [])
    machine.run("uninstall", "opencode")
    assert machine.snapshot() == before


@pytest.mark.parametrize(
    ("major", "compaction", "size"),
    [
        (1, {}, 220_000),
        (2, {}, 235_294),
        (1, {"reserved": 50_000}, 250_000),
        (2, {"reserved": 300_000}, 500_000),
        (2, {"buffer": "50%"}, 399_999),
        (1, {"buffer": "50%"}, 220_000),
        (2, {"buffer": "80%"}, None),
    ],
)
def test_the_limit_allows_for_the_release_and_buffer(machine, release, major, compaction, size):
    release(major)
    configure(machine, compaction=compaction)

    tune(machine, "compact-at=200k")

    found = limit(machine)
    assert found == (size and {"context": 1_000_000, "output": 128_000, "input": found["input"]})
    assert not size or abs(found["input"] - size) <= 2


@pytest.mark.parametrize("model", ["anthropic/claude-haiku-4-5", "acme/large", None])
def test_a_small_or_unknown_window_gets_no_limit_and_no_effort(machine, model):
    configure(machine, model=model)

    result = tune(machine, "compact-at", "effort")

    assert result["changed_files"] == []
    assert "whose window is known and larger" in " ".join(result["warnings"])


def test_a_window_comes_from_the_users_own_limit_or_the_fetched_catalogue(machine):
    own = {"acme": {"models": {"v1.5/large": {"limit": {"context": 500_000, "output": 8000}}}}}
    configure(machine, f"{FILE}c", model="other/new", provider=own)
    listed = {"other": {"models": {"new": {"limit": {"context": 2e6, "output": 9000}}}}}
    machine.write(".cache/opencode/models.json", json.dumps(listed))

    tune(machine, "compact-at=170k")

    assert limit(machine, "acme", "v1.5/large")["context"] == 500_000
    assert limit(machine, "other", "new")["context"] == 2_000_000
    assert (states(machine)["compact-at"], drift(machine)) == ("set", {})


def test_keys_follow_release_2s_own_tables(machine):
    configure(machine, providers={"anthropic": {}}, agents={"explore": {"steps": 9}})

    tune(machine, "compact-at", "cache-ttl", "effort", "side-model")

    assert written(machine, "provider") is None
    assert limit(machine, table="providers")
    assert written(machine, "providers", "anthropic", "settings", "cache", "ttl") == "1h"
    assert written(machine, "agents", "explore", "model") == "anthropic/claude-haiku-5-5"
    assert "overridden" not in states(machine).values()


def test_status_and_repair_catch_the_upgrade_to_release_2(machine, release):
    release(1)
    configure(machine)
    assert "tokenmax repair opencode" in " ".join(tune(machine, "cache-ttl=1h")["warnings"])
    release(2)

    assert "more cache markers" in machine.run("status", "--check", code=1).stdout
    machine.run("repair", "opencode")

    assert written(machine, "provider", "anthropic") == {"options": {"cache": {"ttl": "1h"}}}
    assert (states(machine)["cache-ttl"], drift(machine)) == ("set", {})


def test_a_new_model_is_due_its_limit(machine):
    path = configure(machine)
    tune(machine, "compact-at")
    path.write_text(path.read_text().replace(f"anthropic/{SONNET}", "anthropic/claude-opus-5"))

    machine.run("status", "--check", code=1)
    machine.run("tune", "opencode")

    assert limit(machine, model="claude-opus-5") == limit(machine)


@pytest.mark.parametrize(
    ("lever", "higher"),
    [
        ("lean", {"permission": {"*": "allow"}}),
        ("compact-at", {"compaction": {"auto": False}}),
        ("side-model", {"agent": {"explore": {"model": "anthropic/claude-opus-5"}}}),
    ],
)
def test_a_higher_file_that_undoes_a_lever_is_named(machine, lever, higher):
    configure(machine)
    path = configure(machine, f"{FILE}c", **higher)

    assert str(path) in " ".join(tune(machine, lever)["warnings"])
    assert states(machine)[lever] == "overridden"


@pytest.mark.parametrize(
    "permission", ["ask", {"*": "deny"}, {"skill": "deny"}, {"skill": {"*": "ask"}}]
)
@pytest.mark.parametrize("name", ["opencode.json", "opencode.jsonc", "config.json"])
def test_lean_leaves_the_users_rules_for_skills_alone(machine, release, permission, name):
    release(1)
    configure(machine, f".config/opencode/{name}", permission=permission)

    assert tune(machine, "lean")["changed_files"] == []


def test_a_teams_levers_suit_either_release_and_pass_on_any_machine(machine, release):
    release(1)
    name = machine.project / ".opencode/opencode.json"
    configure(machine, machine.project / "opencode.json")
    tune(machine, *ALL, flags=[*PROJECT, "--save"])
    assert limit(machine, name=name)
    assert not {b"cacheControl", b"warming"} & set(name.read_bytes().split(b'"'))
    shutil.rmtree(machine.home / ".tokenmax")
    configure(machine, model="anthropic/claude-opus-5", compaction={"reserved": 1000})

    release(2)
    machine.run("status", "--check", *PROJECT)
    machine.remove_program("opencode")
    machine.run("status", "--check", *PROJECT)


def test_a_teams_check_does_not_rest_on_the_models_that_one_person_uses(machine):
    levers = '[levers.opencode]\ncompact-at = 200_000\neffort = "low"\ncache-ttl = "1h"\n'
    machine.write(machine.project / "tokenmax.toml", levers)
    machine.run("install", *PROJECT)

    shutil.copytree(UPGRADED, machine.home / ".local/share/opencode")

    machine.run("status", "--check", *PROJECT)
    machine.run("install", *PROJECT)
    assert limit(machine, name=machine.project / ".opencode/opencode.json")
    machine.run("status", "--check", *PROJECT)


@pytest.mark.parametrize("is_fetched_first", [True, False])
def test_nor_on_the_catalogue_that_one_person_has_fetched(machine, is_fetched_first):
    configure(machine, machine.project / "opencode.json", model="anthropic/claude-new")
    new = {"limit": {"context": 1e6, "output": 9000}, "reasoning_options": [{"type": "effort"}]}
    listed = json.dumps({"anthropic": {"models": {"claude-new": new}}})
    fetched = machine.write(".cache/opencode/models.json", listed * is_fetched_first)
    levers = '[levers.opencode]\ncompact-at = 200_000\neffort = "low"\n'
    machine.write(machine.project / "tokenmax.toml", levers)
    machine.run("install", *PROJECT)
    shutil.rmtree(machine.home / ".tokenmax")

    fetched.write_text(listed * (not is_fetched_first))

    machine.run("status", "--check", *PROJECT)


@pytest.mark.parametrize("flags", [(), PROJECT])
def test_only_a_buffer_that_the_limit_does_not_allow_for_is_named(machine, flags):
    path = configure(machine, f"{FILE}c", compaction={"buffer": "50%"})
    configure(machine, machine.project / "opencode.json")

    warnings = " ".join(tune(machine, "compact-at", flags=flags)["warnings"])

    assert (f"compaction.buffer in {path}" in warnings) == bool(flags)
    assert "window allows" not in warnings


def test_a_preview_may_be_either_release(machine):
    machine.add_script("opencode", "echo 0.0.0-beta-20261201")
    path = configure(machine)

    machine.run("tune")
    tune(machine, "cache-ttl=1h")

    assert not limit(machine) and "cacheControl" not in path.read_text()


def test_every_model_in_use_counts_not_only_the_latest(machine):
    shutil.copytree(UPGRADED, machine.home / ".local/share/opencode")
    own = {"anthropic": {"models": {SONNET: {"options": {"effort": "high"}}}}}
    configure(machine, model="acme/large", provider=own)

    tune(machine, "side-model=haiku", "compact-at")

    assert written(machine, "agent", "explore", "model") == "anthropic/claude-haiku-5-5"
    assert limit(machine) and states(machine)["effort"] == "user"


def test_release_1s_key_from_another_machine_is_named(machine):
    own = {"options": {"cacheControl": {"type": "ephemeral", "ttl": "1h"}}}
    configure(machine, provider={"anthropic": {"models": {SONNET: own}}})

    for command in (["install", "opencode"], ["status"], ["doctor"]):
        assert "more cache markers" in " ".join(machine.json(*command)["warnings"])


@pytest.mark.parametrize(
    ("case", "verdict"),
    [
        ({}, "recommended"),
        ({"model": "anthropic/claude-haiku-4-5"}, "your choice"),
        ({"model": "acme/large"}, "your choice"),
        ({"compaction": {"buffer": "10%"}}, "your choice"),
        (None, "your choice"),  # no program, so no release
    ],
)
def test_with_no_history_a_limit_in_doubt_is_only_offered(machine, case, verdict):
    configure(machine, **case or {})
    if case is None:
        machine.remove_program("opencode")

    levers = machine.json("audit", "opencode")["agents"]["opencode"]["levers"]
    machine.run("tune")

    assert levers["compact-at"]["verdict"] == verdict
    assert bool(limit(machine)) == (verdict == "recommended")
