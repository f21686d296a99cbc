"""Replays scripted sessions of real commands through the real agents, in each mode.

The model is a script, so these are bytes sent (a rehearsal), never a saving on a bill.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from replay_project import FAILURES, LONG_COMMANDS, SHORT_COMMANDS, create_project
from timing import TOKENMAX

from tokenmax.headless import launch
from tokenmax.headless.model import ScriptedModel
from tokenmax.recipes import AGENTS
from tokenmax.recipes.probes import agent_version
from tokenmax.recipes.recipe import recipe
from tokenmax.system.host import Host

# All that the agents and the commands find on PATH, so that other tools change nothing.
PROGRAMS = "awk basename bash cat dirname env find git grep head ls node rg sed sh sort tr uname wc"
ARMS = {"none": None, "stable": "stable", "aggressive": "aggressive"}
NOTE = re.compile(r"\[tokenmax: Lines .*: (?:such as )?lines? (.*?)\. .*Full output: (.*)\]")

# On a busy machine, an agent stops waiting for a command and sends what it has so far.
UNFINISHED = re.compile(r"Process running with session ID|moved to the background")
ATTEMPTS = 3


class Session(NamedTuple):
    results: list[str]
    bytes_sent: int
    pointed_at: list[str]  # for each command, the lines that the rescue hook named


def find(program: str) -> str:
    path = os.pathsep.join([str(TOKENMAX.parent), os.environ["PATH"]])
    return shutil.which(program, path=path) or sys.exit(f"{program} is not on PATH.")


def replay(agent: str, arm: str, commands: list[str], project: Path) -> Session:
    """A session in which every command ran to its end."""
    for _ in range(ATTEMPTS):
        session = play(agent, arm, commands, project)
        if not any(map(UNFINISHED.search, session.results)):
            return session
    sys.exit(f"{agent}, {arm}: it stopped waiting for a command. Retry on a quieter machine.")


def play(agent: str, arm: str, commands: list[str], project: Path) -> Session:
    mode = ARMS[arm]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        home, programs = folder / "home", folder / "bin"
        home.mkdir()
        programs.mkdir()
        cwd = shutil.copytree(project, folder / "shop")
        for program in [*PROGRAMS.split(), agent, "pytest", "rtk"]:
            (programs / program).symlink_to(find(program))
        (programs / "python").symlink_to(sys.executable)
        env = {"HOME": str(home), "PATH": str(programs), "LANG": "C.UTF-8"}
        if mode:
            install = [TOKENMAX, "install", agent, "--mode", mode, "--yes"]
            subprocess.run(install, env=env, cwd=cwd, check=True, capture_output=True)
        # A login shell would replace PATH.
        settings = {"allow_login_shell": False} if agent == "codex" else {}
        job = launch.Job(
            agent, "Fix it.", home, cwd, settings=settings, trust_hooks=True, timeout=900
        )
        with ScriptedModel(commands) as model:
            outcome = launch.run(Host(home, cwd, env, sys.platform), job, model_url=model.url)
        notes = [set(NOTE.findall(request.text)) for request in model.requests if request.tools]
        pointed_at = [lines_named(after - before) for before, after in pairwise(notes)]
    if outcome.error or len(model.tool_results) != len(commands):
        sys.exit(f"{agent}, {arm}: the session did not finish. {outcome.error}")
    if broken := [result for result in model.tool_results if "command not found" in result]:
        sys.exit(f"{agent}, {arm}: {broken[0]}")
    return Session(model.tool_results, sum(it.size for it in model.requests), pointed_at)


def lines_named(notes: set[tuple[str, str]]) -> str:
    return "\n".join(
        Path(path).read_text("utf-8").split("\n")[int(number) - 1]
        for numbers, path in notes
        for number in re.findall(r"\d+", numbers)
    )


def mark(failure: str, session: Session, position: int) -> str:
    if failure in session.results[position]:
        return " ✓"
    return " →" if failure in session.pointed_at[position] else " ✗"


def row(name: str, sizes: list[int], marks: list[str] | None = None) -> str:
    """The first size is the baseline. A size above it is in bold."""
    cells = [f"{sizes[0]:,}"]
    for size in sizes[1:]:
        change = round((size / sizes[0] - 1) * 100, 1 if abs(size / sizes[0] - 1) < 0.1 else None)
        text = f"{size:,} ({change:+g}%)" if change else f"{size:,}"
        cells.append(f"**{text}**" if change > 0 else text)
    cells = [cell + mark for cell, mark in zip(cells, marks or [""] * len(cells), strict=True)]
    return f"| {name} | {' | '.join(cells)} |"


def table(agent: str, project: Path) -> str:
    scripts = [[*LONG_COMMANDS.values(), *SHORT_COMMANDS], SHORT_COMMANDS]
    with ThreadPoolExecutor(2) as pool:
        jobs = [[pool.submit(replay, agent, arm, s, project) for arm in ARMS] for s in scripts]
        whole, short = ([job.result() for job in sessions] for sessions in jobs)
    version = agent_version(Host.current(), agent)
    lines = [
        f"| {recipe(agent).title} {version}, bytes (`rehearsal`) | {' | '.join(ARMS)} |",
        f"| --- |{' ---: |' * len(ARMS)}",
    ]
    for position, name in enumerate(LONG_COMMANDS):
        results = [session.results[position] for session in whole]
        failure = FAILURES.get(name)
        marks = [mark(failure, session, position) for session in whole] if failure else None
        lines.append(row(name, [len(result.encode()) for result in results], marks))
    short_sizes = [len("".join(session.results).encode()) for session in short]
    lines.append(row(f"{len(SHORT_COMMANDS)} short commands", short_sizes))
    lines.append(row("Session of all the above", [session.bytes_sent for session in whole]))
    lines.append(row("Session of the short ones", [session.bytes_sent for session in short]))
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", choices=AGENTS, help="only this agent")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        create_project(Path(folder))
        for agent in [options.agent] if options.agent else AGENTS:
            print(table(agent, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
