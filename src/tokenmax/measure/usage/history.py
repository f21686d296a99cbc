"""Gathers each agent's requests from its transcripts and the baseline."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tokenmax.agents.roots import config_root
from tokenmax.errors import UserError
from tokenmax.host import Host
from tokenmax.measure.report import plural
from tokenmax.measure.usage import baseline, snapshot
from tokenmax.measure.usage.locate import FOLDERS, Search, hashed
from tokenmax.measure.usage.merge import each_once
from tokenmax.measure.usage.records import Reading, Request
from tokenmax.measure.usage.scan import scan

NAMED_FILES = 3


class History(NamedTuple):
    requests: dict[str, list[Request]]  # Of each agent asked for, oldest first.
    searched: dict[str, list[Path]]
    broken_lines: dict[str, int]  # By file.
    unreadable: dict[str, str]  # The cause, by file or folder.
    baseline_warnings: list[str]

    @property
    def warnings(self) -> list[str]:
        warnings = list(self.baseline_warnings)
        if self.broken_lines:
            lines = plural(sum(self.broken_lines.values()), "broken line")
            warnings.append(f"Skipped {lines} in {_some(list(self.broken_lines))}.")
        if self.unreadable:
            causes = [f"{path} ({cause})" for path, cause in self.unreadable.items()]
            warnings.append(f"Skipped {plural(len(causes), 'unreadable file')}: {_some(causes)}.")
        return warnings


def gather(
    host: Host,
    agents: Sequence[str],
    on_progress: Callable[[int, int], None],
    meanwhile: Callable[[], None],
) -> History:
    roots = {agent: config_root(agent, host) for agent in agents}
    search = Search()
    for agent, root in roots.items():
        search.add(agent, root)
    readings: dict[str, list[Reading]] = {agent: [] for agent in agents}
    broken_lines, unreadable = {}, search.unreadable
    files = search.transcripts
    for file, reading in zip(
        files, scan(files, host.cache_dir, on_progress, meanwhile), strict=True
    ):
        readings[file.agent].append(reading)
        if reading.broken_lines:
            broken_lines[file.path] = reading.broken_lines
        if reading.failure:
            unreadable[file.path] = reading.failure
    try:
        saved = snapshot.load(baseline.path(host))
        warnings = snapshot.gaps(saved, agents)
        for agent in saved.agents.keys() & readings.keys():
            readings[agent] += saved.agents[agent].readings
    except UserError as error:
        warnings = [f"{error.message} This report goes without the baseline. {error.hint}"]
    return History(
        {agent: each_once(readings[agent]) for agent in agents},
        {agent: [root / folder for folder in FOLDERS[agent]] for agent, root in roots.items()},
        broken_lines,
        unreadable,
        warnings,
    )


def select(requests: list[Request], since: float | None, folder: Path | None) -> list[Request]:
    """The requests made from `since` on, in `folder` or below it."""
    if since is not None:
        requests = [request for request in requests if request.time >= since]
    if folder is not None:
        # The agents record the folder with its links resolved, or as it was typed.
        names = {os.path.abspath(folder), os.path.realpath(folder)}
        hashes = set(map(hashed, names))
        inside = {
            project
            for project in {request.project for request in requests}
            if project in hashes or any(map(Path(project).is_relative_to, names))
        }
        requests = [request for request in requests if request.project in inside]
    return requests


def _some(names: list[str]) -> str:
    more = f" and {len(names) - NAMED_FILES:,} more" if len(names) > NAMED_FILES else ""
    return ", ".join(names[:NAMED_FILES]) + more
