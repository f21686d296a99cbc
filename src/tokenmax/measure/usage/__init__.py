"""`tokenmax bench`: the usage that the agents' own transcripts record, before and after install.

`locate` finds the files, `readers` and `scan` read them, `merge` counts each request once,
`analysis` and `step` work out the figures, and `wording`, `page` and `exports` show them.
`baseline` is the installer's way in.
"""
