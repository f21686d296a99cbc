"""Whether a run may be aggregated. An invalid run is kept, with its reasons."""

from collections.abc import Collection, Sequence

from tokenmax.headless.wrappers import Invocation


def why_invalid(
    calls: Sequence[Invocation], *, required: Collection[str], counted: bool, verified: bool
) -> list[str]:
    """No reasons means valid.

    `counted`: the run has its token or byte counts. `verified`: its check ran and gave an answer.
    A check that failed is an answer, so it leaves the run valid.
    """
    used = {call.tool for call in calls if not call.blocked}
    blocked = {call.tool for call in calls if call.blocked}
    return [
        *([] if counted else ["no counters"]),
        *(f"required tool {tool} was not used" for tool in sorted(set(required) - used)),
        *(f"blocked tool {tool} was called" for tool in sorted(blocked)),
        *([] if verified else ["not verified"]),
    ]
