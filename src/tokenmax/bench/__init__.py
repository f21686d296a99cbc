"""`tokenmax bench`: the usage that the agents' own transcripts record, before and after install.

`figures` sums the requests of a `History`, `analysis` compares the two sides with the intervals of
`step` and `drift`, and `wording`, `page` and `exports` show them.
"""
