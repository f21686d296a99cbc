"""The usage store: each request's counters, which outlast the transcripts that agents delete."""
