"""`tokenmax hook guard rtk hook AGENT`: rtk's rewrite, where it loses nothing and is allowed.

Left alone, rtk's hooks hide files, hits and failures. They also run commands in the wrong folder,
name a program that the shell cannot find, approve commands, and carry them past the user's rules.
"""

import json
import os
import re
import shlex
from functools import partial
from pathlib import Path
from typing import Protocol, cast

from tokenmax import registry
from tokenmax.recipes.hook_lines import USUAL_FOLDER
from tokenmax.recipes.rules import PLAIN, REWRITTEN, Ruled, rtk_obstacle
from tokenmax.recipes.visibility import View
from tokenmax.system import processes
from tokenmax.system.host import Host

TIMEOUT_SECONDS = 5


class Guarded(Protocol):
    """An adapter's hook.py."""

    INPUT_KEY: str  # where the answer holds the rewritten call
    WITH_REWRITE: dict[str, str]  # what else the agent needs to take it
    PROJECT_VARIABLE: str  # names the folder whose rules count, if that is not the event's
    LOGIN_SHELL: bool  # commands run in one, whose PATH may lack rtk


def guarded_answer(agent: str, raw_event: bytes) -> str:
    """The JSON that rewrites the call, or nothing to let it run as it is."""
    event, host = json.loads(raw_event), Host.current()
    own, rtk = cast(Guarded, registry.need(agent, "hook", "The rtk guard")), host.which("rtk")
    if event["tool_input"]["command"].strip() != PLAIN or not rtk:
        return ""
    project = Path(host.env.get(own.PROJECT_VARIABLE) or event.get("cwd") or host.cwd)
    if rtk_obstacle(agent, View(host._replace(cwd=project), "user")):
        return ""
    flags = cast(Ruled, registry.need(agent, "rules", "The rtk guard")).FLAGS
    if re.search(f"\0(?:{flags})", "\0".join(_agents_arguments())):
        return ""
    if not own.LOGIN_SHELL and not _agent_finds_rtk(host):
        return ""  # and the user's rule would not cover its full path
    # Outside the project, whose settings rtk would read with no limit.
    env = {name: value for name, value in host.env.items() if not name.endswith("_PROJECT_DIR")}
    run = partial(processes.run, cwd=host.home, env=env, timeout=TIMEOUT_SECONDS)
    done = run([rtk, "hook", agent], stdin=json.dumps(event | {"cwd": str(host.home)}).encode())
    if done.exit_code or b"hookSpecificOutput" not in done.stdout:
        return ""
    if json.loads(done.stdout)["hookSpecificOutput"][own.INPUT_KEY]["command"].strip() != REWRITTEN:
        return ""
    # rtk does not know its hook behind the guard, and once a day says to run `rtk init -g`, which
    # would add a bare one. This call, which runs nothing, gets that advice in the model's place.
    run([rtk, "rewrite", PLAIN])
    command = f"{shlex.quote(str(rtk))} {PLAIN}" if own.LOGIN_SHELL else REWRITTEN
    # Nothing of rtk's answer is passed on: it may approve, and it drops the folder to run in.
    call = {own.INPUT_KEY: event["tool_input"] | {"command": command}}
    return json.dumps({"hookSpecificOutput": own.WITH_REWRITE | call})


def _agents_arguments() -> list[str]:
    """Of the process above those that run our line. If it cannot be read, the hook fails open."""
    import psutil  # slow to import

    process = psutil.Process().parent()
    while process and "hook guard rtk" in " ".join(process.cmdline()):
        process = process.parent()
    return process.cmdline() if process else []


def _agent_finds_rtk(host: Host) -> bool:
    """Our hook line puts a folder before the agent's own PATH."""
    first, _, rest = host.env.get("PATH", "").partition(os.pathsep)
    if Path(first) != host.home / USUAL_FOLDER:
        return True
    return bool(host._replace(env={**host.env, "PATH": rest}).which("rtk"))
