"""The published JSON schemas, made from the code. Run this file to write them again."""

import json
from pathlib import Path

import msgspec

from tokenmax.headless import wrappers
from tokenmax.tools import results, suite
from tokenmax.trial import spec, store

FOLDER = Path(__file__).parents[2] / "docs/schemas"
SHAPES = {
    "tools-suite": suite.Suite,
    "tools-run": results.Measurement,
    "tools-validation": results.Validation,
    "tools-bench": results.Bench,
    "tools-judge": results.Judgement,
    "tool-invocation": wrappers.Invocation,
    "trial": spec.Trial,
    "trial-run": store.Run,
}


def path(name):
    return FOLDER / f"{name}.schema.json"


def generated(name):
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    text = json.dumps(schema | msgspec.json.schema(SHAPES[name]), indent=2)
    # Python's \Z is $ in the patterns of JSON Schema.
    return text.replace(r"\\Z", "$") + "\n"


if __name__ == "__main__":
    for name in SHAPES:
        path(name).write_bytes(generated(name).encode())
