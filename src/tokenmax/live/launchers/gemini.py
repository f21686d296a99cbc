"""`gemini`, with the prompt on standard input."""

import json
import re
from pathlib import Path
from typing import Any

from tokenmax.live.launchers.job import DUMMY_KEY, Answer, Invocation, Job, layered

# With no model named, a router makes requests of its own.
DEFAULT_MODEL = "gemini-2.5-pro"
SUPPORTS = frozenset({"max_turns"})
KEY_VARIABLES: tuple[str, ...] = ("GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI")
PROVIDER_VARIABLES: tuple[str, ...] = (
    "GOOGLE_API_KEY",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_LOCATION",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_GEMINI_BASE_URL",
)


def invocation(job: Job, root: Path, model_url: str | None) -> Invocation:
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
    saved = _read_settings(path)
    if saved is None:
        return Invocation([*args, *job.args], env)
    settings = layered(layered(saved, _run_settings(job, model_url)), job.settings)
    # An empty list would allow every server, the project's among them.
    servers = settings.get("mcpServers") or ["no-server"]
    args += [f"--allowed-mcp-server-names={name}" for name in servers]
    return Invocation([*args, *job.args], env, {path: json.dumps(settings).encode()})


def _read_settings(path: Path) -> dict[str, Any] | None:
    """None for a file that Gemini CLI refuses too: it stays as it is, and the agent says why."""
    try:
        text = path.read_text("utf-8")
        settings = json.loads(
            re.sub(r'("(?:\\.|[^"\\])*")|//.*|/\*[\s\S]*?\*/', lambda found: found[1] or "", text)
        )
    except FileNotFoundError:
        return {}
    except ValueError:
        return None
    return settings if isinstance(settings, dict) else None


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


def answer(stdout: str, stderr: str) -> Answer:
    # A failure is an indented object at the end of standard error.
    result = json.loads(stdout.strip() or stderr[stderr.rfind("\n{\n") + 1 :])
    if "error" in result:
        return Answer(error=result["error"]["message"])
    return Answer(result["response"])
