"""The tables of docs/levers.md, made from the recipes. Run this file to write them again."""

import re
from pathlib import Path

from tokenmax.recipes import AGENTS
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.recipe import recipe

PAGE = Path(__file__).parents[2] / "docs/levers.md"
RESPELLED = ("providers.", "agents.*")  # OpenCode 2's spellings repeat the others


def lines():
    for found in map(recipe, AGENTS):
        files = found.settings
        yield f"\n## {found.title}\n"
        yield f"In `~/{found.root.default}/{files['user']}`, or a project's `{files['project']}`.\n"
        yield "| Lever | Does | Gives up | Sets |\n|---|---|---|---|"
        for lever in levers_of(found.name).values():
            named = (it for it in lever.described()["keys"] if not it.startswith(RESPELLED))
            keys = ", ".join(f"`{key}`" for key in named)
            values = f" {lever.least:,} to {lever.most:,}." if lever.most else ""
            values = f" {', '.join(lever.choices)}." if lever.choices else values
            values += "" if lever.default is True else f" Default: {lever.default}"
            usage = lever.usage.replace("|", "\\|")
            keys = "See below" if lever.features else keys
            yield f"| `{usage}`{values} | {lever.does} | {lever.gives_up} | {keys} |"
        yield "\n| `lean` drops | To keep it | Bytes a request | Sets |\n|---|---|---:|---|"
        groups = {}
        for name, feature in levers_of(found.name)["lean"].features.items():
            groups.setdefault(feature.title, {})[name] = feature
        for title, features in groups.items():
            names = ", ".join(f"`{name}`" for name in features)
            first = next(iter(features.values()))
            key = first.sets[0].key
            key = ".".join(key[:-1] if key[-1] in (*features, *first.skills) else key)
            size = sum(feature.bytes for feature in features.values())
            yield f"| {title} | {names} | {size:,} | `{key}` |"


def updated(page):
    tables = "\n".join(lines())
    return re.sub(r"(?s)(<!-- from the recipes -->\n).*", lambda top: f"{top[1]}{tables}\n", page)


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text("utf-8")), "utf-8")
