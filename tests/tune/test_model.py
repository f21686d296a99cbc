"""Any order of tune, install, the user's edits, rollback and uninstall keeps the user's bytes."""

import re
import shutil
import tempfile

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from support.homes import add_agents
from support.levers import CLAUDE, CODEX, EVERY_LEVER, add_skills
from support.machine import Machine

# Each file: its text around the value that compact-at would set, and that value's pattern.
FILES = {
    CLAUDE: ('{\n  "env": {"A": "1"},\n%s  "n": 0\n}\n', '  "autoCompactWindow": %s,\n'),
    CODEX: ("n = 0\n%s\n[features]\nhooks = true\n", "model_auto_compact_token_limit = %s\n"),
}
LIMIT = re.compile(r'((?:autoCompactWindow": |compact_token_limit = ))([\w.]+)')
targets = st.sampled_from(["all", "claude", "codex"])


class Home(RuleBasedStateMachine):
    """The model: what the user last wrote as each file's limit, and as its counter `n`."""

    def __init__(self):
        super().__init__()
        self.machine = Machine(tempfile.mkdtemp())
        add_agents(self.machine)
        add_skills(self.machine)
        self.edits = 0

    @initialize(limit=st.sampled_from([None, "3e5"]))
    def start(self, limit):
        self.first = limit
        self.limits, self.counters = dict.fromkeys(FILES, limit), dict.fromkeys(FILES, 0)
        for name in FILES:
            self.machine.write(name, self.own_text(name))

    def own_text(self, name):
        text, line = FILES[name]
        text %= line % self.limits[name] if self.first else ""
        return text.replace(" 0\n", f" {self.counters[name]}\n")

    def tokenmax(self, *words):
        result = self.machine.json(*words, code=None)
        assert result["status"] == "ok" or "no run" in result["error"], result
        return result

    def rewrite(self, name, pattern, new):
        text, count = re.subn(pattern, new, self.machine.read(name).decode())
        self.machine.write(name, text)
        return count

    @rule(flags=st.lists(st.sampled_from([*EVERY_LEVER, "--set=compact-at=150k"]), max_size=3))
    def set_levers(self, flags):
        self.tokenmax("tune", "--set=compact-at", *flags)

    @rule(target_=targets, name=st.sampled_from(["compact-at", "lean", "effort"]))
    def unset(self, target_, name):
        self.tokenmax("tune", target_, "--unset", name)

    @rule(
        verb=st.sampled_from(["install", "install --mode=aggressive", "repair", "uninstall"]),
        target_=targets,
    )
    def other_command(self, verb, target_):
        self.tokenmax(*verb.split(), target_)

    @rule()
    def rollback(self):
        self.tokenmax("rollback")

    @rule(name=st.sampled_from(list(FILES)))
    def change_the_limit(self, name):
        self.edits += 1
        if self.rewrite(name, LIMIT, rf"\g<1>1.{self.edits}e5"):
            self.limits[name] = f"1.{self.edits}e5"

    @rule(name=st.sampled_from(list(FILES)))
    def change_something_else(self, name):
        self.counters[name] += 1
        assert self.rewrite(name, r'(?m)(^n = |"n": )\d+', rf"\g<1>{self.counters[name]}")

    @invariant()
    def nothing_drifts(self):
        assert self.tokenmax("status")["drift"] == []

    def teardown(self):
        try:
            self.tokenmax("uninstall", "all")
            for name, limit in getattr(self, "limits", {}).items():
                text = self.machine.read(name).decode()
                assert [value for _, value in LIMIT.findall(text)] == [limit] * bool(limit)
                if self.first or not limit:
                    assert text == self.own_text(name)
        finally:
            shutil.rmtree(self.machine.folder)


TestHome = Home.TestCase
TestHome.settings = settings(max_examples=40, stateful_step_count=14)
