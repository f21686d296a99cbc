"""`tokenmax bench`: the usage that the agents' own transcripts record, before and after install.

`locate` finds the files, `readers` and `scan` read them, `merge` counts each request once,
`turns` sums them, `analysis` compares the two sides with the intervals of `step` and `drift`, and
`wording`, `page` and `exports` show them.
`baseline` is the installer's way in.
"""
