"""The agents: their recipes, and what a recipe cannot say."""

AGENTS = ("claude", "codex", "gemini")
