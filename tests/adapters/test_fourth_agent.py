"""docs/architecture.md's "Add an agent", followed on a copy of the product."""

import ast
import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from support.transcripts import Turn, claude_session

from tokenmax.recipes import AGENTS
from tokenmax.recipes.levers import levers_of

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

# A second toy, whose history is a database outside its config folder.
DATABASE = {
    "transcripts": """
import os

KEEPS_ALL = True

def folders(host):
    return [host.home / ".local/share/lite"]

def find(search, folder):
    if os.path.lexists(path := os.path.join(folder, "lite.db")):
        search.add(path, log=path + "-wal")
""",
    "requests": """
import sqlite3
from contextlib import closing
from pathlib import Path

from tokenmax.errors import UserError
from tokenmax.history.reading import Reading
from tokenmax.history.records import Request

def rows(source):
    try:
        with closing(sqlite3.connect(Path(source.path).as_uri() + "?mode=ro", uri=True)) as base:
            for key, at, size, result in base.execute("SELECT id, at, size, result FROM calls"):
                yield Request(key, at, "s", "/shop", "claude-sonnet-4-6", size, 0, 0, 0, 0), result
    except sqlite3.Error as error:
        raise UserError(f"Lite's database: {error}.") from None

def read(source, deadline):
    return Reading([request for request, _ in rows(source)])
""",
    "events": """
from tokenmax.adapters.lite.requests import rows
from tokenmax.history.events import Facts, Recorder
from tokenmax.history.reading import Reading

FACTS = Facts(bytes_per_token=4)

def read(source, deadline):
    chat = Recorder()
    for request, result in rows(source):
        chat.answered(chat.begin_reply(), request)
        chat.enter("shell", len(result))
    return Reading(chat.billed, threads=[chat.finish()])
""",
}


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    copy = tmp_path_factory.mktemp("product")
    for name in ("src", "installers", "templates"):
        shutil.copytree(ROOT / name, copy / name)
    (copy / "installers/toy.toml").write_text(RECIPE)
    (copy / "src/tokenmax/adapters/toy").mkdir()
    (copy / "src/tokenmax/adapters/toy/__init__.py").write_text("")
    (copy / "src/tokenmax/adapters/toy/install.py").write_text(INSTALL)
    (copy / "installers/lite.toml").write_text(RECIPE.replace("toy", "lite").replace("Toy", "Lite"))
    (copy / "src/tokenmax/adapters/lite").mkdir()
    for name, code in (DATABASE | {"__init__": ""}).items():
        (copy / f"src/tokenmax/adapters/lite/{name}.py").write_text(code)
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


def bills(toy, agent):
    found = (toy.json(command)["agents"][agent] for command in ("bench", "audit"))
    return [(each["requests"], each["cost_usd"]) for each in found]


def test_a_history_in_a_database_is_read_while_its_agent_runs(toy):
    path = toy.write(".local/share/lite/lite.db", b"")
    with closing(sqlite3.connect(path, isolation_level=None)) as running:
        running.execute("PRAGMA journal_mode = WAL")
        running.execute("CREATE TABLE calls (id, at, size, result)")
        add = "INSERT INTO calls VALUES (?, ?, ?, ?)"
        running.execute(add, ("a", time.time() - 60, 100_000, "x" * 40_000))
        running.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert bills(toy, "lite") == [(1, 0.3)] * 2
        before = path.stat()

        running.execute(add, ("b", time.time() - 30, 110_000, ""))

        assert bills(toy, "lite") == [(2, 0.63)] * 2
        assert (path.stat().st_mtime_ns, path.stat().st_size) == (
            before.st_mtime_ns,
            before.st_size,
        )
    causes = toy.json("audit")["agents"]["lite"]["by_cause"]
    assert (causes["shell"], causes["unexplained"]) == (pytest.approx(0.03), 0)
    assert "Lite" in toy.run("audit", "--details", "--html", "a.html").stdout


def test_a_database_that_cannot_be_read_is_named_and_the_others_still_come(toy):
    path = toy.write(".local/share/lite/lite.db", "damaged " * 100)
    claude_session(toy.home, [Turn(time.time() - 60, 100_000, 0, 0)])

    assert bills(toy, "claude") == [(1, 0.3)] * 2
    for command in ("bench", "audit"):
        (warning,) = toy.json(command)["warnings"]
        assert f"{path} (Lite's database: file is not a database.)" in warning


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


def test_general_code_names_no_lever():
    """`effort` is also a trial's key, and `prune` a flag of `history`."""
    levers = {name for agent in AGENTS for name in levers_of(agent)} - {"effort", "prune"}
    for folder in ("cli", "config", "doctor", "engine", "recipes", "trial", "tune"):
        for path in (ROOT / "src/tokenmax" / folder).rglob("*.py"):
            assert levers.isdisjoint(code_words(path)), path
