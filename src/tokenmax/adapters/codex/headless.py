"""`codex exec`."""

import json
from pathlib import Path
from typing import Any

import tomli

from tokenmax.edits.toml_text import spell
from tokenmax.headless.job import DUMMY_KEY, CommandLine, Job, LastWords, layered
from tokenmax.system.host import Host

DEFAULT_MODEL = "gpt-6.3-astra"
SMALL_MODEL = "gpt-6-luna"
SUPPORTS = frozenset({"effort"})
KEY_VARIABLES: tuple[str, ...] = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")
PROVIDER_VARIABLES: tuple[str, ...] = ()
SYSTEM_VARIABLES: tuple[str, ...] = ()
TEMP_VARIABLES: tuple[str, ...] = ()
TOOL_SETTINGS: dict[str, dict[str, Any]] = {
    "approved": {"sandbox_mode": "workspace-write"},
    "default": {},
    "none": {"features": {"shell_tool": False}, "web_search": "disabled"},
}


def command_line(job: Job, root: Path, model_url: str | None, host: Host) -> CommandLine:
    settings = {
        "approval_policy": "never",
        "analytics": {"enabled": False},
        "features": {"plugins": False},
    }
    settings = layered(settings, TOOL_SETTINGS[job.tools])
    env = {}
    if job.effort:
        settings["model_reasoning_effort"] = job.effort
    if job.trust_project:
        settings["projects"] = {str(job.cwd): {"trust_level": "trusted"}}
        if servers := _project_servers(job.cwd):
            settings["mcp_servers"] = servers
    settings = layered(settings, job.settings)
    if model_url:
        provider = {
            "name": "scripted",
            "base_url": f"{model_url}/v1",
            "env_key": "SCRIPTED_MODEL_KEY",
            "request_max_retries": 0,
            "stream_max_retries": 0,
        }
        settings |= {"model_provider": "scripted", "model_providers": {"scripted": provider}}
        env["SCRIPTED_MODEL_KEY"] = DUMMY_KEY
    args = ["exec", "--json", "--skip-git-repo-check", f"--model={job.model or DEFAULT_MODEL}"]
    args += [f"--config={key}={spell(value)}" for key, value in settings.items()]
    if job.trust_hooks:
        args.append("--dangerously-bypass-hook-trust")
    return CommandLine([*args, *job.args, "-"], env)


def _project_servers(project: Path) -> dict[str, Any]:
    """Codex has no strict MCP flag, so the project's servers are switched off one by one."""
    try:
        config = tomli.loads((project / ".codex/config.toml").read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}
    return {name: {"enabled": False} for name in config.get("mcp_servers", {})}


def answer(stdout: str, stderr: str) -> LastWords:
    events = [json.loads(line) for line in stdout.split("\n") if line.startswith("{")]
    if events[-1]["type"] == "turn.failed":
        return LastWords(error=events[-1]["error"]["message"])
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    texts = [item["text"] for item in items if item["type"] == "agent_message"]
    return LastWords(texts[-1] if texts else "")
