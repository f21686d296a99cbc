"""Paired trials: real agents on the same tasks, with and without an optimizer."""
