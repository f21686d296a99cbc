"""`tokenmax audit`: where the money went, and what each lever would save.

`ledger` prices the history; `causes`, `spending` and `prefix` explain that bill. `replay` prices it
again under `assumptions` and under the effects in `levers/`, for `offers` and `in_force`.
`findings` holds the result, `report` caches it, and `show/` shows it.
"""
