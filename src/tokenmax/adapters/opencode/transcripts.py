"""Where OpenCode keeps its database, and whose prices its providers charge."""

import os
from pathlib import Path

from tokenmax.history.locate import Search
from tokenmax.system.host import Host

KEEPS_ALL = True
RESUME = ("opencode", "--session")

_NAMED_ALIKE = (
    *("anthropic", "arcee", "azure", "baseten", "cerebras", "cohere", "databricks", "deepseek"),
    *("github-copilot", "google", "groq", "meta", "minimax", "mistral", "modal", "moonshotai"),
    *("openai", "openrouter", "ovhcloud", "perplexity", "zai", "zhipuai"),
)
# A model is named PROVIDER/MODEL. This gives each provider's name in the price library, or None
# for a server on the user's machine. The rest, flat-rate coding plans among them, have no price.
PROVIDERS: dict[str, str | None] = {
    **{name: name for name in _NAMED_ALIKE},
    "amazon-bedrock": "aws",
    "azure-cognitive-services": "azure",
    "cloudflare-workers-ai": "cloudflare",
    "fireworks-ai": "fireworks",
    "google-vertex": "google",
    "google-vertex-anthropic": "google",
    "novita-ai": "novita",
    "opencode": "anthropic",  # Zen passes on Claude's prices; for other makers it has its own.
    "togetherai": "together",
    "xai": "x-ai",
    **dict.fromkeys(("ollama", "lmstudio", "vllm", "llama.cpp", "llamacpp", "local")),
}


def folders(host: Host) -> list[Path]:
    """Where a variable moves the database, the file itself."""
    data = host.cwd / (host.env.get("XDG_DATA_HOME") or host.home / ".local/share") / "opencode"
    return [data / host.env.get("OPENCODE_DB", "")]


def find(search: Search, place: str) -> None:
    paths = [place]
    if os.path.isdir(place):
        # A build from another channel has a database of its own.
        names = (name for name in sorted(os.listdir(place)) if name.startswith("opencode"))
        paths = [os.path.join(place, name) for name in names if name.endswith(".db")]
    for path in filter(os.path.lexists, paths):
        search.add(path, log=f"{os.path.realpath(path)}-wal")
