"""docs/architecture.md's "Add an agent", followed on a copy of the product."""

import ast
import re
import shutil
from pathlib import Path

import pytest

from tokenmax.recipes import AGENTS

ROOT = Path(__file__).parents[2]
RECIPE = """
title = "Toy"
get = "get toy"
root = { default = ".toy", variable = "TOY_HOME" }

[[part]]
id = "guidance"
kind = "block"
user = "TOY.md"
project = "TOY.md"
template = "guidance/block.md"
"""
INSTALL = """
def hidden_reasons(view):
    deaf = view.read(view.host.home / ".toy/deaf") is not None
    return ["Toy is deaf."] if deaf else []
"""


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    copy = tmp_path_factory.mktemp("product")
    for name in ("src", "installers", "templates"):
        shutil.copytree(ROOT / name, copy / name)
    (copy / "installers/toy.toml").write_text(RECIPE)
    (copy / "src/tokenmax/adapters/toy").mkdir()
    (copy / "src/tokenmax/adapters/toy/__init__.py").write_text("")
    (copy / "src/tokenmax/adapters/toy/install.py").write_text(INSTALL)
    return copy


@pytest.fixture
def toy(machine, product):
    machine.env["PYTHONPATH"] = str(product / "src")
    machine.add_script("toy", "echo toy 1.0.0")
    machine.write(".toy/TOY.md", "Mine.\n")
    return machine


@pytest.mark.parametrize("scope", ["user", "project"])
def test_it_goes_through_the_main_job(toy, scope):
    before, where = toy.snapshot(), ("--scope", scope)
    guidance = (toy.home / ".toy" if scope == "user" else toy.project) / "TOY.md"

    assert toy.json("install", "all", *where)["agents"]["toy"]["status"] == "installed"
    installed = guidance.read_bytes()
    assert b"tokenmax:start" in installed
    toy.run("status", "toy", "--check", *where)

    guidance.write_text("Gone.\n")
    assert toy.json("status", *where)["drift"][0]["agent"] == "toy"
    toy.run("repair", "toy", *where)
    assert b"tokenmax:start" in guidance.read_bytes()
    toy.run("rollback")
    assert guidance.read_text() == "Gone.\n"

    guidance.write_bytes(installed)
    toy.run("uninstall", "toy", *where)
    assert toy.snapshot() == before


def test_its_adapter_is_asked(toy):
    toy.write(".toy/deaf", "")
    assert "Toy is deaf." in toy.json("install", "toy")["warnings"]


@pytest.mark.parametrize(
    "line",
    [
        "audit toy",
        "bench --cli toy",
        "doctor toy --live",
        "trial init trial --agent toy",
        "tools judge results --agent toy",
    ],
)
def test_a_command_that_needs_another_part_says_so(toy, line):
    done = toy.run(*line.split(), code=None)
    assert "not supported for toy" in done.stdout + done.stderr


@pytest.mark.parametrize("line", ["audit", "bench --json", "doctor", "diff", "history", "--help"])
def test_the_other_commands_pass_it_by(toy, line):
    toy.run("install", "all")
    assert "error" not in toy.run(*line.split()).stderr


# The registry; a provider's wire format; the columns of a published data set.
MAY_NAME = re.compile(r"(adapters|headless/apis)/|registry\.py|.*/report/(thol|csv_runs)\.py")


def code_words(path):
    """Every name and string, less docstrings and help texts."""
    tree = ast.parse(path.read_text("utf-8"))
    prose = [node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)]
    prose = [node for node in prose if isinstance(node, ast.Constant)]
    prose += [node.value for node in ast.walk(tree) if getattr(node, "arg", None) == "help"]
    for node in set(ast.walk(tree)).difference(prose):
        yield from (value for _, value in ast.iter_fields(node) if isinstance(value, str))


def test_general_code_names_no_agent():
    package = ROOT / "src/tokenmax"
    naming = {
        (name, word)
        for path in package.rglob("*.py")
        if not MAY_NAME.match(name := path.relative_to(package).as_posix())
        for word in code_words(path)
        if any(agent in word.lower() for agent in AGENTS)
    }
    assert naming == set()
