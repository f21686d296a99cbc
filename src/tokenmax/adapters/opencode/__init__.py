"""OpenCode, releases 1 and 2, which share a command, its config and its database."""
