"""OpenCode in a trial. Its output leaves out subagents, so the counts come from its database."""

from tokenmax.trial.quirks import Quirks

QUIRKS = Quirks(other_guidance=("AGENTS.md", "CLAUDE.md"))
