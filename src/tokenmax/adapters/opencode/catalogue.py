"""What OpenCode knows of each model: from the catalogue that it fetched, else from ours."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import tomli

from tokenmax.recipes.settings import dig
from tokenmax.system.host import Host


class ListedModel(NamedTuple):
    limit: dict[str, int]  # `context`, `output` and perhaps `input`
    takes_effort: bool


def entry(host: Host, provider: str, model: str) -> ListedModel | None:
    folder = host.cwd / (host.env.get("XDG_CACHE_HOME") or host.home / ".cache")
    if not (found := dig(_fetched(folder / "opencode/models.json"), provider, "models", model)):
        return built_in().get((provider, model))
    options = dig(found, "reasoning_options")
    kinds = [dig(option, "type") for option in options] if isinstance(options, list) else []
    return ListedModel(counts(dig(found, "limit")), "effort" in kinds)


def counts(limit: Any) -> dict[str, int]:
    sizes = {name: dig(limit, name) for name in ("context", "input", "output")}
    return {
        name: int(size)
        for name, size in sizes.items()
        if type(size) in (int, float) and 0 < size < 1e12
    }


@cache
def built_in() -> dict[tuple[str, str], ListedModel]:
    groups = tomli.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {
        (provider, model): ListedModel(group["limit"], group.get("effort", False))
        for provider in groups
        for group in groups[provider]
        for model in group["models"]
    }


@cache
def _fetched(path: Path) -> Any:
    with suppress(OSError, ValueError, RecursionError):
        return json.loads(path.read_bytes()) if path.is_file() else None
    return None
