"""OpenCode in a trial. Its output leaves out subagents, so the counts come from its database."""

import json
from collections.abc import Sequence

from tokenmax.adapters.opencode.settings import INLINE
from tokenmax.errors import UserError
from tokenmax.system.host import Host
from tokenmax.trial.quirks import Quirks


def check_machine(host: Host, arms: Sequence[str]) -> None:
    """Only a settings file shows that its writes were for an hour, which costs more."""
    if any("'ttl': '1h'" in arm for arm in arms):
        raise UserError(
            "OpenCode does not record a cache's lifetime, so an arm with the hour in its "
            "`settings` would be priced too low.",
            'Give that arm `levers = { cache-ttl = "1h" }` instead.',
            code="preflight_failed",
        )


QUIRKS = Quirks(
    check_machine=check_machine,
    provider_prefixes=("OPENCODE_CONFIG", "OPENROUTER_"),
    other_guidance=("AGENTS.md", "CLAUDE.md"),
    model_variables=lambda model: {INLINE: json.dumps({"model": model})},
)
