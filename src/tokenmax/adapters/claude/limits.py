"""What our status line has seen of Claude Code's limits."""

from tokenmax.history.limits import Sighting
from tokenmax.recipes.roots import config_root
from tokenmax.system import limit_log
from tokenmax.system.host import Host


def seen(host: Host, since: float) -> list[Sighting]:
    account = limit_log.account_of(config_root("claude", host), host.home)
    return [
        Sighting(time, limit_log.LENGTHS[name], resets_at, percent)
        for time, name, resets_at, percent in limit_log.read(host.home, account, since)
    ]
