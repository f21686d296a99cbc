"""The agents: their recipes, and what a recipe cannot say."""

AGENTS = ("claude", "codex", "gemini")
# Has a recipe like an agent, for the files that all agents share.
SHARED = "shared"
