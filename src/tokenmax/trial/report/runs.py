"""One run as the report sees it, whichever program recorded it."""

from typing import NamedTuple

from tokenmax.report.stats import Label

OK = "ok"
# Less than any one token costs: a rounding error, which no ratio should rest on.
LEAST_USD = 1e-9
BUCKETS = ("input", "cache_read", "cache_write", "output")


class RunRow(NamedTuple):
    """The fields are the columns of runs.csv. None means not recorded."""

    campaign: str
    arm: str
    task: str
    rep: int | None
    status: str  # OK, or why the run is not aggregated
    passed: bool | None
    cost_usd: float | None
    input_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    output_tokens: int | None
    turns: int | None  # requests
    seconds: float | None
    is_control: bool = False
    agent: str = ""
    agent_version: str = ""
    model: str = ""
    started_at: str = ""
    label: Label = Label.BENCHMARK_COUNTERFACTUAL

    @property
    def tokens(self) -> dict[str, int] | None:
        """By bucket. A proxy that hides the counters leaves zeros, which mean unknown."""
        counts = {bucket: getattr(self, f"{bucket}_tokens") or 0 for bucket in BUCKETS}
        return counts if any(counts.values()) else None

    @property
    def context(self) -> int | None:
        tokens = self.tokens
        return sum(tokens.values()) - tokens["output"] if tokens else None


def imported(run: RunRow) -> RunRow:
    """Give another program's run the reason, if there is one, for which it cannot count."""
    if run.status == OK and run.passed is None:
        return run._replace(status="no verification")
    if run.status == OK and run.passed and (run.cost_usd or 0) < LEAST_USD:
        return run._replace(status="no cost")
    return run
