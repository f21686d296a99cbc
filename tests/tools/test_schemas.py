import json
import tomllib

import jsonschema
import pytest
import tomlkit
from support import schemas
from support.chat import ChatModel
from support.suites import bench, out, stored, task

from tokenmax.resources import resource


def validate(document, name):
    jsonschema.validate(document, json.loads(schemas.path(name).read_bytes()))


@pytest.mark.parametrize("name", schemas.SHAPES)
def test_the_published_schema_is_that_of_the_code(name):
    published = json.loads(schemas.path(name).read_bytes())
    assert published == json.loads(schemas.generated(name)), "run python tests/support/schemas.py"


@pytest.mark.parametrize("name", ["python", "python-extra", "cassandra"])
def test_shipped_suites_fit_their_schema(name):
    text = resource(f"templates/suites/{name}.toml").read_text("utf-8")
    validate(tomllib.loads(text), "tools-suite")


@pytest.mark.parametrize("example", ["default", "settings"])
def test_example_trials_fit_their_schema(machine, example):
    machine.run("trial", "init", ".", "--agent", "claude", "--example", example)
    validate(tomllib.loads((machine.project / "trial.toml").read_text("utf-8")), "trial")


def test_the_schema_refuses_a_task_without_a_baseline():
    validate({"task": [task()]}, "tools-suite")
    with pytest.raises(jsonschema.ValidationError, match="baselines"):
        validate({"task": [task(baselines=None)]}, "tools-suite")


def test_real_artefacts_fit_their_schemas(machine):
    bench(machine, task(), task(name="absent", tool="comby"), task(name="bad", run="true"))
    with ChatModel([]) as model:
        machine.run("tools", "judge", out(machine), "--endpoint", model.url, "--yes")

    for file, name in {
        "bench.json": "tools-bench",
        "judge.json": "tools-judge",
        "runs/find-price/1/run.json": "tools-run",
        "runs/find-price/1/validation.json": "tools-validation",
        "runs/find-price/1/tool_invocations.jsonl": "tool-invocation",
    }.items():
        validate(stored(machine, file), name)


@pytest.mark.real
def test_a_real_trial_run_fits_its_schema(machine):
    machine.add_real("claude")
    machine.write(machine.project / "start/notes.txt", "")
    trial = {
        "agent": "claude",
        "model": "claude-sonnet-4-6",
        "reps": 1,
        "arm": [{"name": "control"}],
        "task": [{"name": "idle", "fixture": "start", "prompt": "Wait.", "check": "true"}],
    }
    path = machine.write(machine.project / "trial.toml", tomlkit.dumps(trial))
    machine.run("trial", "run", path, "--rehearse", "--yes", "--out", out(machine))

    (run,) = out(machine).rglob("run.json")
    validate(stored(machine, run), "trial-run")
