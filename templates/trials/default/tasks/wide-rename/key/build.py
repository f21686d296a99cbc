"""Writes 64 views, which reach fetch_user in five ways."""

import itertools
from pathlib import Path

SUBJECTS = ["lead", "deal", "quote", "ticket", "order", "renewal", "refund", "visit"]
PAGES = ["list", "card", "export", "digest", "search", "history", "print", "feed"]
WAYS = [
    ("from crm.directory import fetch_user", "fetch_user(number)"),
    ("from crm import directory", "directory.fetch_user(number)"),
    ("from crm.directory import fetch_user as lookup", "lookup(number)"),
    ("from crm import directory\n\nLOADER = 'fetch_user'", "getattr(directory, LOADER)(number)"),
    ("from crm.directory import fetch_user", "next(map(fetch_user, [number]))"),
]
VIEW = '''"""The {name} view."""

from crm.directory import fetch_user_groups, prefetch_user
{imports}


def render(number):
    account = {call}
    groups = fetch_user_groups(prefetch_user(number))
    return account["credit"] + len(groups) + {offset}
'''
NAMES = ["_".join(pair) for pair in itertools.product(SUBJECTS, PAGES)]

if __name__ == "__main__":
    Path("crm/views").mkdir()
    for offset, name in enumerate(NAMES):
        imports, call = WAYS[offset % len(WAYS)]
        text = VIEW.format(name=name, imports=imports, call=call, offset=offset)
        Path(f"crm/views/{name}.py").write_text(text)
