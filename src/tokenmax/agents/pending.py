"""Steps that only the user may take, such as trusting a hook."""

from collections.abc import Collection

from tokenmax.agents.visibility import View


def pending_steps(agent: str, part_ids: Collection[str], view: View) -> dict[str, str]:
    """For each installed part that is not in force yet, the step that is missing."""
    return {}
