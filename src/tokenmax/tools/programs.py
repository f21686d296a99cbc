"""Finds the tools that a suite names."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tokenmax.recipes import probes
from tokenmax.system.host import Host


class Program(NamedTuple):
    """Without a `path` it is not installed; `problem` then says what is worth a warning."""

    path: Path | None
    version: str | None = None
    problem: str | None = None


def find(host: Host, names: Iterable[str]) -> dict[str, Program]:
    """The named programs and the six that we know, which must prove to be what we mean."""
    found = {name: Program(host.which(name), problem=f"{name} is not on PATH") for name in names}
    for name, probe in probes.probe_tools(host).items():
        if probe.present and probe.path:
            found[name] = Program(Path(probe.path), probe.version)
        elif probe.path:
            found[name] = Program(None, problem=f"{probe.path} {probe.problem}")
        else:
            found[name] = Program(None)
    return found
