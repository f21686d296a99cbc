"""Where an agent keeps its user-level files."""

from pathlib import Path

from tokenmax.agents.recipes import recipe
from tokenmax.host import Host


def config_root(agent: str, host: Host) -> Path:
    """`~/.claude` and the like, or the folder that the agent's own variable names."""
    root = recipe(agent).root
    if moved := host.env.get(root.variable):
        return host.cwd / moved / root.below_variable
    return host.home / root.default
