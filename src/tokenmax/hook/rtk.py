"""`tokenmax hook guard rtk hook AGENT`: rtk's rewrite for Codex and Gemini CLI, where it is safe.

Left alone, rtk's hooks run commands in the wrong folder, name a program that the shell cannot
find, and carry forbidden commands past the user's rules.
"""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from tokenmax.agents.roots import config_root
from tokenmax.host import Host

TIMEOUT_SECONDS = 5
# Where an administrator's rules are, on Linux and macOS.
SYSTEM_ROOTS = {
    "codex": ["/etc/codex"],
    "gemini": ["/etc/gemini-cli", "/Library/Application Support/GeminiCli"],
}
RULE_FILES = {
    "codex": ["rules/*.rules", "requirements.toml"],
    "gemini": ["policies/*.toml", "extensions/*/policies/*.toml"],
}
# A setting that keeps Gemini's rules somewhere else, so that any command may be named there.
RULES_ELSEWHERE = "olicyPaths"
_RULE_IN_SETTINGS = re.compile(rf"(?:run_shell_command|ShellTool)\([^)]*|{RULES_ELSEWHERE}")


def guarded_answer(agent: str, raw_event: bytes, host: Host) -> str:
    """The JSON that rewrites the call, or nothing to let it run as it is."""
    event = json.loads(raw_event)
    command = event["tool_input"]["command"]
    rtk = host.which("rtk")
    if not rtk or "rtk" in command:
        return ""
    # Not above: this runs on every shell call, and those that end there start no program.
    from tokenmax import processes

    done = processes.run(
        [rtk, "hook", agent], cwd=host.cwd, env=host.env, timeout=TIMEOUT_SECONDS, stdin=raw_event
    )
    if done.exit_code or b"hookSpecificOutput" not in done.stdout:
        return ""
    output = json.loads(done.stdout)["hookSpecificOutput"]
    key = "updatedInput" if agent == "codex" else "tool_input"
    rewritten = output[key]["command"]
    rules = "\n".join(_rules(agent, Path(event.get("cwd") or host.cwd), host))
    if any(word in rules for word in (RULES_ELSEWHERE, *_replaced_programs(command, rewritten))):
        return ""
    if agent == "codex":
        # Commands run in a login shell, whose PATH may lack rtk.
        rewritten = re.sub(r"\brtk(?= )", lambda _: shlex.quote(str(rtk)), rewritten)
    # rtk drops Gemini's other arguments, the folder to run in among them.
    output[key] = {**event["tool_input"], "command": rewritten}
    return json.dumps({"hookSpecificOutput": output})


def _replaced_programs(command: str, rewritten: str) -> set[str]:
    """`git` for `rtk git status`; `cat` and `read` for `rtk read FILE`."""
    word = re.compile(r"(?<![\w-])[A-Za-z][\w-]+")
    dropped = set(word.findall(command)) - set(word.findall(rewritten))
    return dropped | set(re.findall(r"\brtk ([\w.-]+)", rewritten))


def _rules(agent: str, cwd: Path, host: Host) -> Iterator[str]:
    """The text of every rule about commands that can be seen from here."""
    projects = [folder / f".{agent}" for folder in (cwd, *cwd.parents)]
    for root in (config_root(agent, host), *projects, *map(Path, SYSTEM_ROOTS[agent])):
        for pattern in RULE_FILES[agent]:
            yield from (path.read_text("utf-8", "replace") for path in root.glob(pattern))
        if agent == "gemini":
            for path in (*root.glob("settings.json"), *root.glob("system-defaults.json")):
                yield from _RULE_IN_SETTINGS.findall(path.read_text("utf-8", "replace"))
