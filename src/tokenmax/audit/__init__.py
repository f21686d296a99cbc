"""`tokenmax audit`: where the money went, and what each lever would save.

`events` are read from the transcripts, and `ledger` joins them to the requests that `bench` counts.
`causes`, `spending` and `prefix` explain the bill. `replay` prices it again under `assumptions`,
for `offers` and `in_force`. `findings` holds the result, `report` caches it, `advice` is `tune`'s
way in, and `wording`, `page` and `exports` show it.
"""
