"""A new hook is its recipe entry and its row in the adapter, on a copy of the product."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PARTS = """
[[part]]
id = "greeting hook"
kind = "hook"
user = "settings.json"
key = ["hooks", "SessionStart"]
pattern = 'hook greet'
value.hooks = [{ type = "command", name = "greet", command = "tokenmax hook greet gemini" }]

[[part]]
id = "banner"
kind = "json_value"
user = "settings.json"
key = ["banner"]
value = { type = "command", name = "banner", command = "tokenmax hook greet you" }
"""
HANDLER = '''
from tokenmax.hook import Hook

def _greet(name):
    """Say hello."""
    return f"Hello, {name}."

HOOKS = [Hook("greet NAME", _greet)]
'''


@pytest.fixture
def toy(machine, tmp_path):
    copy = tmp_path / "product"
    for name in ("src", "installers", "templates"):
        shutil.copytree(ROOT / name, copy / name)
    recipe, handlers = (
        copy / "installers/gemini.toml",
        copy / "src/tokenmax/adapters/gemini/hook.py",
    )
    recipe.write_text(recipe.read_text().replace("\n[[part]]", f"{PARTS}\n[[part]]", 1))
    handlers.write_text(handlers.read_text() + HANDLER)
    machine.env["PYTHONPATH"] = str(copy / "src")
    machine.write(".gemini/settings.json", "{}\n")
    return machine


def test_it_is_installed_answers_and_goes_whatever_its_format(toy):
    assert "Say hello." in toy.run("hook", "--help").stdout

    toy.run("install", "gemini")

    settings = json.loads(toy.read(".gemini/settings.json"))
    handlers = {
        "gemini": settings["hooks"]["SessionStart"][0]["hooks"][0],
        "you": settings["banner"],
    }
    for name, handler in handlers.items():
        assert handler["command"].endswith("|| true")
        said = subprocess.check_output(handler["command"], shell=True, env=toy.env, text=True)
        assert said == f"Hello, {name}."
    toy.run("status", "--check")
    toy.run("install", "gemini", "--no-hooks")
    assert toy.read(".gemini/settings.json") == b"{}\n"
