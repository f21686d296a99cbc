"""Codex in a trial. Its `turn.completed` leaves out subagents, so the rollouts are read."""

import re
from collections.abc import Sequence
from pathlib import Path

from tokenmax.errors import UserError
from tokenmax.headless import launch
from tokenmax.system.host import Host
from tokenmax.trial.quirks import Quirks

NO_SANDBOX = "danger-full-access|--dangerously-bypass-approvals-and-sandbox|--yolo"


def usage_records(root: Path) -> list[str]:
    return [
        line
        for rollout in sorted(root.glob("*sessions/**/rollout-*.jsonl"))
        for line in rollout.read_text("utf-8", "replace").split("\n")
        if '"type":"token_usage_record"' in line
    ]


def check_machine(host: Host, arms: Sequence[str]) -> None:
    """Without its sandbox every command fails, and the model is paid to find that out."""
    if host.platform != "linux" or all(re.search(NO_SANDBOX, arm) for arm in arms):
        return
    done = launch.call("codex", host, ["sandbox", "--", "true"])
    if done.exit_code and (said := re.search("bwrap: .*", done.stderr.decode(errors="replace"))):
        raise UserError(
            f"Codex's sandbox cannot start here ({said[0]}), so every command would fail.",
            "It needs user namespaces, which AppArmor on Ubuntu 24.04 and most containers deny. "
            "See https://developers.openai.com/codex/concepts/sandboxing#prerequisites",
            code="preflight_failed",
        )


QUIRKS = Quirks(
    check_machine=check_machine,
    usage_records=usage_records,
    # A login shell would reset PATH. The snapshot of one calls sed and awk through the wrappers.
    settings={"allow_login_shell": False, "features": {"shell_snapshot": False}},
    provider_prefixes=("OPENAI_",),
)
