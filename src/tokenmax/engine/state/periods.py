"""When each agent had tokenmax, from the records of the runs. Pruning keeps these."""

from typing import NamedTuple

from tokenmax.engine.state import runs
from tokenmax.engine.state.manifest import NOTHING, Installation, Site
from tokenmax.recipes import SHARED
from tokenmax.system.host import Host


class Period(NamedTuple):
    site: Site
    start: str  # ISO times
    end: str | None  # None: still installed
    lever: str = ""  # that `tune` gave one value for this time; empty for the install


def periods(host: Host) -> list[Period]:
    """Oldest first. Raises UserError if a record is damaged, or from a newer release."""
    ended: list[Period] = []
    running: dict[Site, dict[tuple[str, str], str]] = {}  # by lever, and when it got its value
    now: dict[Site, Installation] = {}
    paths = (runs.record_path(host, run_id) for run_id in runs.run_ids(host))
    for time, touched in runs.replay(host, paths, now):
        for site in (site for site in dict.fromkeys(touched) if site.agent != SHARED):
            installation, before = now.get(site, NOTHING), running.get(site, {})
            held = [*[("", "")] * installation.active, *installation.tuned_at.items()]
            running[site] = {it: before.pop(it, time) for it in held}
            ended += (Period(site, start, time, lever) for (lever, _), start in before.items())
    found = ended + [
        Period(site, start, None, lever)
        for site, starts in running.items()
        for (lever, _), start in starts.items()
    ]
    return sorted(found, key=lambda period: period.start)
