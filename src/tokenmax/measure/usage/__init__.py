"""`tokenmax bench`: the usage that the agents' own transcripts record, before and after install.

locate -> claude, codex, gemini -> scan (cached) -+-> merge -> analysis -> views
                                        baseline -+
"""
