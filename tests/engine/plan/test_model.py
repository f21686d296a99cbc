"""Any order of install, user edits, repair, uninstall and rollback keeps the user's text."""

import json
import shutil
import tempfile

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from support.homes import AGENTS, CLAUDE, CODEX, END, GEMINI, SETTINGS, START, add_agents, add_tools
from support.machine import Machine

GUIDANCE = dict(zip(AGENTS, (CLAUDE, CODEX, GEMINI), strict=True))
targets = st.sampled_from(["all", *AGENTS])
agents = st.sampled_from(AGENTS)


class Home(RuleBasedStateMachine):
    """The model: each file's own text, the user's settings, and which agents are installed."""

    def __init__(self):
        super().__init__()
        self.machine = Machine(tempfile.mkdtemp())
        add_agents(self.machine)
        add_tools(self.machine, "rtk")
        self.own = {}
        self.settings_text = None
        self.installed = set()
        self.earlier = []  # self.installed before each run
        self.lines_written = 0

    @initialize(
        text=st.sampled_from([None, "", "a\n", "a\n\n\n", "\ufeffa\n"]), linked=st.booleans()
    )
    def start(self, text, linked):
        home = self.machine.home
        if linked:
            self.machine.write(".claude/history.jsonl", "")
            self.machine.write(".codex/history.jsonl", "")
            (home / CLAUDE).symlink_to(home / CODEX)
        self.file_of = {agent: (home / name).resolve() for agent, name in GUIDANCE.items()}
        for path in self.file_of.values():
            self.own[path] = text
            if text is not None:
                self.machine.write(path, text)

    def tokenmax(self, *words):
        return self.machine.json(*words, code=None)

    def change(self, installed, *words):
        result = self.tokenmax(*words)
        assert result["status"] == "ok", result
        if result["runId"]:
            self.earlier.append(self.installed)
        self.installed = installed

    @rule(
        target_=targets,
        flags=st.sampled_from(
            ["", "--mode=aggressive", "--mode=stable", "--no-hooks", "--tools=qmd"]
        ),
    )
    def install(self, target_, flags):
        chosen = set(AGENTS) if target_ == "all" else {target_}
        self.change(self.installed | chosen, "install", target_, *flags.split())

    @rule(target_=targets)
    def uninstall(self, target_):
        left = set() if target_ == "all" else self.installed - {target_}
        self.change(left, "uninstall", target_, "--force")

    @rule()
    def repair(self):
        self.change(self.installed, "repair", "all")
        if self.file_of["claude"] != self.file_of["codex"]:  # one block cannot serve two pins
            assert self.tokenmax("status")["drift"] == []

    @rule()
    def rollback(self):
        if self.earlier:
            self.change(self.earlier[-1], "rollback", "--force")

    @rule(agent=agents, above=st.booleans())
    def write_a_line(self, agent, above):
        path = self.file_of[agent]
        self.lines_written += 1
        line, own = f"line {self.lines_written}\n", self.own[path] or ""
        text = path.read_text("utf-8") if path.exists() else ""
        above = above and bool(own) and not own.startswith("\ufeff")
        self.machine.write(path, line + text if above else text + line)
        self.own[path] = line + own if above else own + line

    @rule(agent=agents)
    def edit_our_block(self, agent):
        if (path := self.file_of[agent]).exists():
            path.write_bytes(path.read_bytes().replace(END.encode(), f"edit\n{END}".encode()))

    @rule(indent=st.sampled_from([None, 2, "\t"]))
    def let_the_agent_rewrite_its_settings(self, indent):
        path = self.machine.home / SETTINGS
        self.lines_written += 1
        old = json.loads(path.read_text()) if path.exists() else {}
        self.machine.write(path, json.dumps(old | {"n": self.lines_written}, indent=indent))
        self.settings_text = json.dumps({"n": self.lines_written}, indent=indent)

    @invariant()
    def the_users_text_is_whole_and_blocks_follow_the_agents(self):
        for path, own in self.own.items():
            text = path.read_text("utf-8") if path.exists() else None
            if any(self.file_of[agent] == path for agent in self.installed):
                above, block, rest = text.partition(START)
                assert block and START not in rest
                outside = above + rest.partition(END)[2]
                assert outside.replace("\n", "") == (own or "").replace("\n", "")
            else:
                assert text == own
        settings_path = self.machine.home / SETTINGS
        if "claude" not in self.installed:
            assert (
                settings_path.read_text() if settings_path.exists() else None
            ) == self.settings_text
        assert set(self.tokenmax("status")["agents"]) == self.installed

    def teardown(self):
        shutil.rmtree(self.machine.folder)


TestHome = Home.TestCase
TestHome.settings = settings(max_examples=40, stateful_step_count=20)
