"""From the runs of a trial, ours or imported, to a verdict on each arm."""
