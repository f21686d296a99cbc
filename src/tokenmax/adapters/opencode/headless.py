"""`opencode run`, with the prompt on standard input."""

import json
from pathlib import Path

from tokenmax.adapters.opencode.settings import INLINE, inline_settings
from tokenmax.headless.job import DUMMY_KEY, CommandLine, Job, LastWords, layered
from tokenmax.recipes.probes import agent_version
from tokenmax.system.host import Host

DEFAULT_MODEL = "anthropic/claude-sonnet-5-5"
SMALL_MODEL = "anthropic/claude-haiku-4-5"
SUPPORTS: frozenset[str] = frozenset()
KEY_VARIABLES: tuple[str, ...] = (
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "OPENROUTER_API_KEY",
    "OPENCODE_API_KEY",
)
PROVIDER_VARIABLES: tuple[str, ...] = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL")
SYSTEM_VARIABLES = ("OPENCODE_GIT_BASH_PATH",)
TEMP_VARIABLES: tuple[str, ...] = ()
QUIET = {
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",  # the program carries a copy of the catalogue
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "npm_config_offline": "true",  # release 1 installs a package into each config folder
}
LOCAL_SERVERS = ("ollama", "lmstudio", "vllm")  # release 2 polls them
SCRIPTED_PATHS = {"anthropic": "/v1", "openai": "/v1", "google": "/v1beta"}


def command_line(job: Job, root: Path, model_url: str | None, host: Host) -> CommandLine:
    model = job.model or DEFAULT_MODEL
    # Without a title, it asks a model for one.
    args = ["run", "--format=json", "--title=tokenmax"]
    settings = inline_settings(job.env) | {"share": "disabled"}
    if not (agent_version(host, "opencode") or "").startswith(("0.", "1.")):
        args.append("--standalone")  # or a background service starts, and outlives the run
        without = [f"-opencode.provider.{name}" for name in LOCAL_SERVERS]
        settings = layered(settings, {"plugins": without})
    if job.tools == "approved":
        args.append("--auto")
    elif job.tools == "none":
        settings["permission"] = {"*": "deny"}
    settings = layered(settings, job.settings)
    if model_url:
        model = model if model.partition("/")[0] in SCRIPTED_PATHS else DEFAULT_MODEL
        provider = model.partition("/")[0]
        options = {"baseURL": model_url + SCRIPTED_PATHS[provider], "apiKey": DUMMY_KEY}
        settings = layered(settings, {"provider": {provider: {"options": options}}})
        settings["enabled_providers"] = [provider]
    env = QUIET | {"PWD": str(job.cwd), INLINE: json.dumps(settings)}
    return CommandLine([*args, f"--model={model}", *job.args], env)


def answer(stdout: str, stderr: str) -> LastWords:
    events = [json.loads(line) for line in stdout.split("\n") if line.startswith("{")]
    if (last := events[-1])["type"] == "error":
        error = last["error"]  # release 1 has its message below `data`
        return LastWords(error=error.get("data", error).get("message") or json.dumps(error))
    texts = [event["part"]["text"] for event in events if event["type"] == "text"]
    return LastWords(texts[-1] if texts else "")
