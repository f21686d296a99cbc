"""Where an agent keeps its user-level files."""

import os
from functools import lru_cache
from pathlib import Path

from tokenmax.recipes.recipe import recipe
from tokenmax.system import disk
from tokenmax.system.host import Host


@lru_cache(maxsize=256)
def below(folder: Path, name: str) -> Path:
    """A run asks for the same few paths hundreds of times, and pathlib is slow to make them."""
    return folder / name


@lru_cache(maxsize=256)
def real(path: Path) -> Path:
    """Likewise, for what only advises. No run makes or moves a link."""
    return disk.resolve(path)


def config_root(agent: str, host: Host) -> Path:
    """`~/.claude` and the like, or the folder that the agent's own variable names."""
    root = recipe(agent).root
    if moved := host.env.get(root.variable):
        return host.cwd / moved / root.below_variable
    return below(host.home, root.default)


def scope_root(agent: str, scope: str, host: Host) -> Path:
    """The folder below which the recipe's paths for that scope lie."""
    return config_root(agent, host) if scope == "user" else host.cwd


def is_present(agent: str, host: Host) -> bool:
    return os.path.isdir(config_root(agent, host)) or host.which(agent) is not None
