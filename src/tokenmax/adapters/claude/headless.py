"""`claude -p`."""

import json
from pathlib import Path

from tokenmax.headless.job import DUMMY_KEY, CommandLine, Job, LastWords
from tokenmax.system.host import Host

DEFAULT_MODEL = "claude-sonnet-4-6"
SMALL_MODEL = "haiku"
SUPPORTS = frozenset({"effort", "max_turns", "max_usd"})
KEY_VARIABLES: tuple[str, ...] = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
)
PROVIDER_VARIABLES: tuple[str, ...] = ("ANTHROPIC_BASE_URL",)
SYSTEM_VARIABLES = ("CLAUDE_CODE_GIT_BASH_PATH",)
TEMP_VARIABLES = ("CLAUDE_CODE_TMPDIR",)
TOOL_FLAGS = {
    "approved": ["--permission-mode=acceptEdits", "--allowed-tools=Bash"],
    "default": [],
    "none": ["--tools="],
}


def command_line(job: Job, root: Path, model_url: str | None, host: Host) -> CommandLine:
    options = {
        "model": job.model or DEFAULT_MODEL,
        "effort": job.effort,
        "max-turns": job.max_turns,
        "max-budget-usd": job.max_usd,
        "settings": json.dumps(job.settings) if job.settings else None,
    }
    args = ["-p", "--output-format=json", "--strict-mcp-config", *TOOL_FLAGS[job.tools]]
    args += [f"--{name}={value}" for name, value in options.items() if value is not None]
    env = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    if job.tools == "none":
        # It would otherwise send along any file that the text names as @path.
        env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
    if model_url:
        env |= {
            "ANTHROPIC_BASE_URL": model_url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
    return CommandLine([*args, *job.args], env)


def answer(stdout: str, stderr: str) -> LastWords:
    result = json.loads(stdout)
    if isinstance(result, list):  # the `verbose` setting prints every message
        result = result[-1]
    if result["is_error"]:
        return LastWords(error=result.get("result") or result["subtype"])
    return LastWords(result["result"])
