"""Small trials on a test machine, rehearsed or "paid" to a scripted model that the test owns."""

import subprocess
import sys

import tomlkit

from tokenmax.headless.launch import launcher
from tokenmax.trial import store

KEY = "sk-test-5f0c2d9e7b1a4c68"
CONTROL = {"name": "control"}
TASK = {
    "name": "greet",
    "fixture": "fixture",
    "prompt": "Write done.txt.",
    "check": "test -f done.txt",
    "solution": ["touch done.txt"],
}


class Lab:
    def __init__(self, machine, agent="claude"):
        self.machine, self.agent = machine, agent
        self.file, self.out = machine.project / "trial.toml", machine.project / "out"
        machine.add_real(agent)
        machine.write(machine.project / "fixture/notes.txt", "hello\n")

    def write(self, arms=(CONTROL,), tasks=({},), **top):
        """Each task is given by how it differs from TASK; None removes a key."""
        tasks = [{k: v for k, v in (TASK | task).items() if v is not None} for task in tasks]
        head = {"agent": self.agent, "model": launcher(self.agent).DEFAULT_MODEL, "reps": 1}
        self.file.write_text(tomlkit.dumps(head | top | {"arm": list(arms), "task": tasks}))

    def pay(self, model):
        """Make `model` the provider. Returns the control arm to use with it."""
        self.machine.env[launcher(self.agent).KEY_VARIABLES[0]] = KEY
        if self.agent != "codex":
            variable = {"claude": "ANTHROPIC_BASE_URL", "gemini": "GOOGLE_GEMINI_BASE_URL"}
            self.machine.env[variable[self.agent]] = model.url
            return CONTROL
        provider = {"name": "own", "base_url": f"{model.url}/v1", "env_key": "CODEX_API_KEY"}
        return CONTROL | {
            "settings": {"model_provider": "own", "model_providers": {"own": provider}}
        }

    def words(self, *flags):
        return ["trial", "run", self.file, "--out", self.out, *flags]

    def run(self, *flags, code=0):
        return self.machine.json(*self.words("--yes", *flags), code=code)

    def rehearse(self, *flags, code=0):
        return self.run("--rehearse", *flags, code=code)

    def start(self, *flags):
        return subprocess.Popen(
            [sys.executable, "-m", "tokenmax", *self.words("--yes", *flags)],
            cwd=self.machine.project,
            env=self.machine.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def runs(self):
        return store.read(self.out / store.FILE_NAME)

    def artefact(self, name, arm="control", task="greet"):
        return (self.out / "runs" / task / arm / "rep1" / name).read_text()

    def scratch_folders(self):
        return list(self.machine.tmp.glob("tokenmax-trial-*"))
