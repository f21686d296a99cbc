"""A small project and suite for the tests of `tokenmax tools`."""

import json

import tomlkit

FILES = {
    "src/cart.py": "def total(items):\n    return sum(price(item) for item in items)\n",
    "src/shop.py": "def price(item):\n    return item.cents\n",
    "src/util.py": "def clamp(value):\n    return max(0, value)\n",
}
RAW = "\n".join(f"==> {path} <==\n{text}" for path, text in FILES.items())
FOUND = "src/cart.py\nsrc/shop.py\n"


def task(**changes):
    """`finder` is the tool: a script that lists the files that hold a word."""
    fields = {
        "name": "find-price",
        "tool": "finder",
        "inputs": ["src/*.py"],
        "run": "finder price",
        "baselines": ["grep -rl price ."],
        "check": {"kind": "paths", "pattern": "price"},
        "question": "Which files mention price?",
    }
    return {key: value for key, value in (fields | changes).items() if value is not None}


def prepare(machine, *tasks, **top):
    for path, text in FILES.items():
        machine.write(machine.project / path, text)
    if not (machine.bin / "finder").exists():
        machine.add_script("finder", 'grep -l "$1" src/*.py')
    text = tomlkit.dumps({**top, "task": list(tasks or [task()])})
    return machine.write(machine.folder / "suite.toml", text)


def bench(machine, *tasks, flags=(), code=0, **top):
    suite = prepare(machine, *tasks, **top)
    words = ("--suite", suite, "--out", out(machine), "--runs", 2, *flags)
    return machine.json("tools", "bench", *words, code=code)


def out(machine):
    return machine.folder / "out"


def stored(machine, name):
    return json.loads((out(machine) / name).read_bytes())
