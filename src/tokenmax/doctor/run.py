"""Checks several agents side by side."""

from collections.abc import Callable, Sequence
from functools import partial

from tokenmax.doctor import levers
from tokenmax.doctor.anatomy import anatomy
from tokenmax.doctor.session import run_session, setup
from tokenmax.doctor.verdict import LiveResult, concluded, judge, silent_hooks
from tokenmax.errors import UserError
from tokenmax.system.host import Host
from tokenmax.system.interrupts import side_by_side


def check_all(
    host: Host, agents: Sequence[str], timeout: float, on_done: Callable[[], None]
) -> dict[str, LiveResult]:
    # Agents name folders by their real paths.
    host = host._replace(home=host.home.resolve(), cwd=host.cwd.resolve())

    def check(agent: str) -> tuple[str, LiveResult]:
        result = check_one(host, agent, timeout)
        on_done()
        return agent, result

    return dict(side_by_side([partial(check, agent) for agent in agents]))


def check_one(host: Host, agent: str, timeout: float) -> LiveResult:
    session = partial(run_session, host, agent, timeout)
    try:
        actual, bare = side_by_side([lambda: session("as_it_is"), lambda: session("without_ours")])
        needs_trust = setup(agent).TRUST_STEP and silent_hooks(actual)
        result = judge(agent, actual, bare, session("all_trusted") if needs_trust else None)
        if own := anatomy(agent):
            levers.check(result, host, agent, own, timeout)
        return concluded(agent, result)
    except UserError as error:
        return LiveResult("not_checked", error.message)
    except OSError as error:
        return LiveResult("not_checked", f"It could not be started: {error}.")
