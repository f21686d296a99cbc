"""Writes 120 functions. Some are reached only from others that nothing reaches."""

import itertools
import random
from pathlib import Path

MODULES = ["audio", "badge", "chart", "draft", "email", "frame", "graph", "image", "label", "movie"]
VERBS = ["clip", "fold", "join", "mask", "pack", "rank", "scan", "sort", "tint", "trim", "wrap"]
FUNCTIONS = list(itertools.product(MODULES, [*VERBS, "zoom"]))
dice = random.Random(5)
# A function calls one in a later module, so that no import is circular.
CALLS = {
    function: dice.choice(FUNCTIONS[(index // 12 + 1) * 12 :] or [None])
    for index, function in enumerate(FUNCTIONS)
}
DISABLED = dice.sample(FUNCTIONS[:60], 9)
PIPELINE = [function for function in FUNCTIONS if function not in DISABLED and dice.random() < 0.8]


def chain(function):
    return [function, *chain(CALLS[function])] if function else []


def source(function):
    module, verb = function
    callee = CALLS[function]
    inner = f"{callee[0]}.{callee[1]}_{callee[0]}(value)" if callee else "value"
    body = f"return ({inner} * 31 + {FUNCTIONS.index(function)}) % 1000003"
    return f'def {verb}_{module}(value):\n    """The {verb} step for a {module}."""\n    {body}\n'


if __name__ == "__main__":
    Path("steps").mkdir()
    for index, module in enumerate(MODULES):
        imports = "".join(f"from steps import {later}\n" for later in MODULES[index + 1 :])
        functions = [source(function) for function in FUNCTIONS if function[0] == module]
        Path(f"steps/{module}.py").write_text("\n\n".join([imports, *functions]).lstrip())
    lines = [
        f"{'# ' if (module, verb) in DISABLED else ''}{module}:{verb}_{module}\n"
        for module, verb in sorted(PIPELINE + DISABLED)
    ]
    Path("pipeline.txt").write_text("".join(lines))
