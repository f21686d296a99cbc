"""When each agent had tokenmax, from the records of the runs. Pruning keeps these."""

from typing import Any, NamedTuple

from tokenmax.engine.state import runs
from tokenmax.engine.state.manifest import NOTHING, Installation, Site
from tokenmax.recipes import SHARED
from tokenmax.system.host import Host


class Period(NamedTuple):
    site: Site
    start: str  # ISO times
    end: str | None  # None: still installed
    lever: str = ""  # that `tune` gave one value for this time; empty for the install
    value: Any = None


def periods(host: Host) -> list[Period]:
    """Oldest first. Raises UserError if a record is damaged, or from a newer release."""
    ended: list[Period] = []
    running: dict[Site, dict[tuple[str, str], Period]] = {}  # by lever, and when it got its value
    now: dict[Site, Installation] = {}
    paths = (runs.record_path(host, run_id) for run_id in runs.run_ids(host))
    for time, touched in runs.replay(host, paths, now):
        for site in (site for site in dict.fromkeys(touched) if site.agent != SHARED):
            installation, before = now.get(site, NOTHING), running.get(site, {})
            held = [*[("", "")] * installation.active, *installation.tuned_at.items()]
            new = {
                it: Period(site, time, None, it[0], installation.levers.get(it[0])) for it in held
            }
            running[site] = {it: before.pop(it, period) for it, period in new.items()}
            ended += (period._replace(end=time) for period in before.values())
    found = ended + [period for begun in running.values() for period in begun.values()]
    return sorted(found, key=lambda period: period.start)
