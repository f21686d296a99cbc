"""`gemini`, with the prompt on standard input."""

import json
from pathlib import Path
from typing import Any

from tokenmax.edits import json_text
from tokenmax.edits.base import BOM, Unsafe, decode
from tokenmax.headless.job import DUMMY_KEY, CommandLine, Job, LastWords, layered
from tokenmax.system.host import Host

# With no model named, a router makes requests of its own.
DEFAULT_MODEL = "gemini-3.8-flash"
SMALL_MODEL = "gemini-3.5-flash-lite"
SUPPORTS = frozenset({"max_turns"})
KEY_VARIABLES: tuple[str, ...] = ("GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI")
PROVIDER_VARIABLES: tuple[str, ...] = (
    "GOOGLE_API_KEY",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_LOCATION",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_GEMINI_BASE_URL",
)
SYSTEM_VARIABLES: tuple[str, ...] = ()
TEMP_VARIABLES: tuple[str, ...] = ()


def command_line(job: Job, root: Path, model_url: str | None, host: Host) -> CommandLine:
    env = {"GEMINI_CLI_NO_RELAUNCH": "true", "GEMINI_TELEMETRY_ENABLED": "false"}
    if job.trust_project:
        env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    if model_url:
        env |= {"GOOGLE_GEMINI_BASE_URL": model_url, "GEMINI_API_KEY": DUMMY_KEY}
    args = ["--output-format=json", f"--model={job.model or DEFAULT_MODEL}"]
    if job.tools == "approved":
        args.append("--approval-mode=yolo")

    # These have no flag or variable, so the home's settings file holds them during the run.
    path = root / "settings.json"
    try:
        saved = parse_settings(path.read_bytes()) if path.exists() else {}
    except Unsafe:
        # The file stays as it is, and the agent says what is wrong with it.
        return CommandLine([*args, *job.args], env)
    settings = layered(layered(saved, _run_settings(job, model_url)), job.settings)
    # An empty list would allow every server, the project's among them.
    servers = settings.get("mcpServers") or ["no-server"]
    args += [f"--allowed-mcp-server-names={name}" for name in servers]
    return CommandLine([*args, *job.args], env, {path: json.dumps(settings).encode()})


def parse_settings(content: bytes) -> dict[str, Any]:
    """Raises Unsafe for a file that Gemini CLI refuses too."""
    text = decode(content)
    settings = json_text.parse(text, True).value
    if text.startswith(BOM):
        raise Unsafe("it starts with a byte-order mark", "Save it as UTF-8 without one.")
    if not isinstance(settings, dict):
        raise Unsafe("it is not a JSON object", "Correct it, then retry.")
    return settings


def _run_settings(job: Job, model_url: str | None) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    if model_url or "GOOGLE_GENAI_USE_VERTEXAI" not in job.env:
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
    if job.max_turns is not None:
        settings["model"] = {"maxSessionTurns": job.max_turns}
    if job.tools == "none":
        settings["tools"] = {"core": []}
    return settings


def answer(stdout: str, stderr: str) -> LastWords:
    # A failure is an indented object at the end of standard error.
    result = json.loads(stdout.strip() or stderr[stderr.rfind("\n{\n") + 1 :])
    if "error" in result:
        return LastWords(error=result["error"]["message"])
    return LastWords(result["response"])
