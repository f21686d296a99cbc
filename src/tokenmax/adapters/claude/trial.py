"""Claude Code in a trial. Its `usage` leaves out subagents, so `modelUsage` is read."""

import msgspec

from tokenmax.history.pricing.prices import PriceList, Tokens
from tokenmax.trial.quirks import Counters, Quirks


class _Model(msgspec.Struct, rename="camel"):
    input_tokens: int
    cache_read_input_tokens: int
    cache_creation_input_tokens: int
    output_tokens: int


class _Result(msgspec.Struct):
    total_cost_usd: float
    num_turns: int
    models: msgspec.Raw = msgspec.field(name="modelUsage")


def summary(stdout: str, requests: int, prices: PriceList) -> Counters:
    if stdout.startswith("["):  # the `verbose` setting prints every message
        stdout = bytes(msgspec.json.decode(stdout, type=list[msgspec.Raw])[-1]).decode()
    result = msgspec.json.decode(stdout, type=_Result)
    tokens = Tokens.sum(
        Tokens(
            input=model.input_tokens,
            cache_read=model.cache_read_input_tokens,
            cache_write_5m=model.cache_creation_input_tokens,
            output=model.output_tokens,
        )
        for model in msgspec.json.decode(result.models, type=dict[str, _Model]).values()
    )
    evidence = f"source: Claude Code's result\n{msgspec.json.encode(result).decode()}"
    return Counters(tokens, requests or result.num_turns, result.total_cost_usd, evidence)


QUIRKS = Quirks(
    summary=summary,
    prices_itself=True,
    caps={"error_max_turns": "turn_cap", "error_max_budget_usd": "cost_cap"},
    provider_switches=("CLAUDE_CODE_USE_",),
    provider_prefixes=("ANTHROPIC_",),
    # Otherwise a provider named in any settings file outranks the scripted model.
    rehearsal_env={"CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1"},
    shell_file_variable="CLAUDE_ENV_FILE",
    other_guidance=("CLAUDE.md", "AGENTS.md"),
    examples=("settings",),
)
