"""`tokenmax hook guard rtk hook AGENT`: rtk's rewrite, where it is known to lose nothing.

Left alone, rtk's hooks hide files, hits and failures (docs/tools.md has the trials). They also run
commands in the wrong folder, name a program that the shell cannot find, and carry forbidden
commands past the user's rules.
"""

import json
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol, cast

from tokenmax import registry
from tokenmax.hook import ANY_COMMAND
from tokenmax.recipes.hook_lines import USUAL_FOLDER
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.roots import config_root
from tokenmax.system import processes
from tokenmax.system.host import Host

TIMEOUT_SECONDS = 5
# The only rewrite that passed. `hook.run` starts this module for no other.
_PROVEN = re.compile(r"(\s*(?:cd [\w./~-]+ *&& *)?)git status(?: 2>&1)?\s*")


class Guarded(Protocol):
    """An adapter's hook.py."""

    INPUT_KEY: str  # where the answer holds the rewritten call
    SYSTEM_ROOTS: Sequence[str]  # an administrator's folders, on Linux and macOS
    LOGIN_SHELL: bool  # commands run in one, whose PATH may lack rtk

    def rules(self, root: Path) -> Iterable[str]:
        """The text of every rule about commands in this config folder."""


def guarded_answer(agent: str, raw_event: bytes) -> str:
    """The JSON that rewrites the call, or nothing to let it run as it is."""
    event, host = json.loads(raw_event), Host.current()
    command = event["tool_input"]["command"]
    proven, rtk = _PROVEN.fullmatch(command), host.which("rtk")
    if not proven or not rtk:
        return ""
    own = cast(Guarded, registry.need(agent, "hook", "The rtk guard"))
    cwd = Path(event.get("cwd") or host.cwd)
    projects = [folder / recipe(agent).root.default for folder in (cwd, *cwd.parents)]
    roots = (config_root(agent, host), *projects, *map(Path, own.SYSTEM_ROOTS))
    rules = "\n".join(rule for root in roots for rule in own.rules(root))
    if ANY_COMMAND in rules or "git" in rules:
        return ""
    run = partial(processes.run, cwd=host.cwd, env=host.env, timeout=TIMEOUT_SECONDS)
    done = run([rtk, "hook", agent], stdin=raw_event)
    if done.exit_code or b"hookSpecificOutput" not in done.stdout:
        return ""
    output = json.loads(done.stdout)["hookSpecificOutput"]
    before, after = command[: proven.end(1)], command[proven.end(1) :]
    if output[own.INPUT_KEY]["command"].split() != f"{before}rtk {after}".split():
        return ""
    # rtk does not know its hook behind the guard, and once a day says to run `rtk init -g`, which
    # would add a bare one. This call, which runs nothing, gets that advice in the model's place.
    run([rtk, "rewrite", "git status"])
    program = "rtk" if not own.LOGIN_SHELL and _agent_finds_rtk(host) else shlex.quote(str(rtk))
    # rtk drops Gemini's other arguments, the folder to run in among them.
    output[own.INPUT_KEY] = {**event["tool_input"], "command": f"{before}{program} {after}"}
    return json.dumps({"hookSpecificOutput": output})


def _agent_finds_rtk(host: Host) -> bool:
    """Our hook line puts a folder before the agent's own PATH."""
    first, _, rest = host.env.get("PATH", "").partition(os.pathsep)
    if Path(first) != host.home / USUAL_FOLDER:
        return True
    return bool(host._replace(env={**host.env, "PATH": rest}).which("rtk"))
