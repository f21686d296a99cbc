"""Our status line for Claude Code."""
