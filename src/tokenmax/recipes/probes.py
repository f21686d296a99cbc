"""Asks programs who they are: side by side, with a time limit, in a throwaway home."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from tokenmax.recipes import AGENTS
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.tools import Tool, known_tools
from tokenmax.system.host import Host

TOOL_SECONDS = 5
AGENT_SECONDS = 20
NOT_FOUND = "not found"
HOOK_CALL = json.dumps({"tool_name": "Bash", "tool_input": {"command": "git status"}}).encode()

# Runs the program with these arguments and this input, and returns what it printed.
Ask = Callable[[Sequence[str], bytes], str]


class Probe(NamedTuple):
    path: str | None = None
    version: str | None = None
    problem: str | None = NOT_FOUND  # None: it is the program that we mean, and it works
    hook_answers: bool = False
    stamp: str = ""  # changes when the program's file does

    @property
    def present(self) -> bool:
        return self.problem is None


class NoAnswer(Exception):
    pass


def probe_tools(host: Host, remembered: Mapping[str, Probe] | None = None) -> dict[str, Probe]:
    """Probe every tool, except one that worked before and whose file has not changed."""
    checks = {name: partial(_check_tool, tool) for name, tool in known_tools().items()}
    return _probe(host, checks, TOOL_SECONDS, remembered or {})


def probe_alias(host: Host, tool: Tool) -> Probe:
    return _probe(host, {tool.alias: partial(_check_tool, tool)}, TOOL_SECONDS, {})[tool.alias]


def probe_agents(host: Host, agents: Sequence[str]) -> dict[str, Probe]:
    return _probe(host, dict.fromkeys(agents, _check_agent), AGENT_SECONDS, {})


_agents_asked: dict[str, Probe] = {}  # a run makes its plan more than once


def agent_version(host: Host, agent: str) -> str | None:
    """Of its program on PATH."""
    if not (version := _version_on_disk(host, agent)):
        _agents_asked.update(_probe(host, {agent: _check_agent}, AGENT_SECONDS, _agents_asked))
        version = _agents_asked[agent].version
    return version


@cache
def is_below(release: str, least: str) -> bool:
    """A preview of that very release may lack the key too."""
    from packaging.version import Version  # slow to import

    numbers = re.findall(r"^\d+(?:\.\d+)*", release)[0]
    return Version(numbers if numbers == release else f"{numbers}.dev0") < Version(least)


def _version_on_disk(host: Host, agent: str) -> str | None:
    """Of a link into versions/, or an npm package. Starting it would take longer than our run."""
    if program := host.which(agent):
        with suppress(OSError, ValueError, LookupError, TypeError):
            folder = (script := program.resolve()).parents[1]
            if script.parent.name == "versions" and re.fullmatch(r"\d+(\.\d+)+", script.name):
                return script.name
            package = json.loads((folder / "package.json").read_bytes())
            return str(package["version"]) if folder / package["bin"][agent] == script else None
    return None


def _check_tool(tool: Tool, ask: Ask) -> Probe:
    named = re.search(tool.identity, ask(tool.probe, b""), re.MULTILINE)
    if named and not tool.hook_probe:
        return Probe(version=named[1], problem=None)
    if named:
        answers = "rtk git status" in ask(tool.hook_probe, HOOK_CALL)
        if answers or re.search(tool.help_identity, ask(["--help"], b"")):
            return Probe(version=named[1], problem=None, hook_answers=answers)
    return Probe(problem="is broken, or another program of that name")


def _check_agent(ask: Ask) -> Probe:
    version = re.search(r"\d+\.\d+[\w.+-]*", ask(["--version"], b""))
    return Probe(version=version[0], problem=None) if version else Probe(problem="gave no version")


def _probe(
    host: Host,
    checks: Mapping[str, Callable[[Ask], Probe]],
    seconds: float,
    remembered: Mapping[str, Probe],
) -> dict[str, Probe]:
    results = dict.fromkeys(checks, Probe())
    unknown = []
    for name in checks:
        if path := host.which(name):
            status = path.stat()
            stamp = f"{path} {status.st_size} {status.st_mtime_ns}"
            known = remembered.get(name)
            if known and known.present and known.stamp == stamp:
                results[name] = known
            else:
                results[name] = Probe(str(path), stamp=stamp)
                unknown.append(name)
    if not unknown:
        return results

    from tokenmax.system import environment, interrupts, processes  # slow to import

    def check(name: str, home: Path) -> None:
        found = results[name]

        def ask(arguments: Sequence[str], stdin: bytes) -> str:
            argv = [str(found.path), *arguments]
            done = processes.run(argv, cwd=home, env=env, timeout=seconds, stdin=stdin)
            if done.timed_out:
                raise NoAnswer(f"did not answer in {seconds:g} seconds")
            return done.stdout.decode(errors="replace") if done.exit_code == 0 else ""

        try:
            results[name] = checks[name](ask)._replace(path=found.path, stamp=found.stamp)
        except NoAnswer as silence:
            results[name] = found._replace(problem=str(silence))
        except OSError as error:
            results[name] = found._replace(problem=f"could not be run ({error.strerror})")

    with processes.scratch_folder() as home:
        # Even `--version` makes some programs write below their home, so they get another.
        roots = {recipe(agent).root.variable for agent in AGENTS}
        keep = [name for name in host.env if name not in roots and not name.startswith("XDG_")]
        env = environment.throwaway(host, home, home, keep, user_packages=True)
        for agent in AGENTS:
            env |= recipe(agent).probe_variables
        interrupts.side_by_side([partial(check, name, home) for name in unknown])
    return results
