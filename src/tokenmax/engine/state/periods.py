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


def periods(host: Host) -> list[Period]:
    """Oldest first. Raises UserError if a record is damaged, or from a newer release."""
    ended: list[Period] = []
    running: dict[Site, str] = {}
    now: dict[Site, Installation] = {}
    paths = (runs.record_path(host, run_id) for run_id in runs.run_ids(host))
    for time, touched in runs.replay(host, paths, now):
        for site in touched:
            if now.get(site, NOTHING).active and site.agent != SHARED:
                running.setdefault(site, time)
            elif site in running:
                ended.append(Period(site, running.pop(site), time))
    found = [*ended, *(Period(site, start, None) for site, start in running.items())]
    return sorted(found, key=lambda period: period.start)
