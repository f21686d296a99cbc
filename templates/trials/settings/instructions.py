"""Prints an instruction file of 301 lines, none of which bears on the task."""

import itertools

AREAS = [
    "billing",
    "search",
    "mail",
    "upload",
    "report",
    "account",
    "export",
    "admin",
    "session",
    "audit",
]
CHANGES = ["a table", "an endpoint", "a queue", "a feature flag", "a scheduled job"]
RULES = [
    "describe it in the service's handbook",
    "give it an owner and a dashboard",
    "roll it out to staging first",
    "write down how to roll it back",
    "name it in lower case, with underscores",
    "tell the support team a week ahead",
]

print("# Working in this repository")
for area, change, rule in itertools.product(AREAS, CHANGES, RULES):
    print(f"- When you add {change} to the {area} service, {rule}.")
