"""Decides what to change. It reads, and never writes."""
