"""How a trial must treat one agent differently: the QUIRKS of its adapter's trial.py."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax import registry
from tokenmax.history.pricing.prices import PriceList, Tokens
from tokenmax.system.host import Host
from tokenmax.trial.store import Stop


class Counters(NamedTuple):
    """`evidence` is the text that the counts were read from."""

    tokens: Tokens
    requests: int
    cost_usd: float | None
    evidence: str


class Quirks(NamedTuple):
    # Reads its output, given the number of requests. None: what it prints is not whole.
    summary: Callable[[str, int, PriceList], Counters] | None = None
    # The lines below its config folder that hold counters and no conversation.
    usage_records: Callable[[Path], list[str]] = lambda root: []
    prices_itself: bool = False
    caps: Mapping[str | int, Stop] = {}  # by its error text or exit code
    settings: Mapping[str, Any] = {}  # below every arm's
    provider_switches: tuple[str, ...] = ()  # starts of variables that outrank a scripted model
    provider_prefixes: tuple[str, ...] = ()  # starts of the variables of its provider
    rehearsal_env: Mapping[str, str] = {}
    shell_file_variable: str = "BASH_ENV"  # names a file that runs before each command
    other_guidance: tuple[str, ...] = ()  # a project's files that it reads besides the recipe's
    # Tell `tune` the run's model, where levers are set for each model.
    model_variables: Callable[[str], Mapping[str, str]] = lambda model: {}
    examples: tuple[str, ...] = ()  # those of `trial init` that are for this agent alone
    # Raises UserError if the agent could do no work here. It gets each arm's settings and args.
    check_machine: Callable[[Host, Sequence[str]], None] = lambda host, arms: None


def quirks(agent: str) -> Quirks:
    return getattr(registry.find(agent, "trial"), "QUIRKS", Quirks())


def total_cost(costs: Iterable[float | None]) -> float | None:
    """One unpriced request leaves the whole run unpriced."""
    listed = list(costs)
    return None if None in listed else sum(cost or 0.0 for cost in listed)
