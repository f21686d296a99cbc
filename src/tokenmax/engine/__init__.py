"""Plans changes to files and carries them out. Knows no agent by name."""
