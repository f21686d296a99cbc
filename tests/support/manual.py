"""The manual's pages and the program's commands, in forms that can be compared."""

import re
from pathlib import Path

import click
from markdown_it import MarkdownIt

from tokenmax.cli.root import root

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", TOP / "CHANGELOG.md", *sorted((TOP / "docs").rglob("*.md"))]


def _leaves(group, words=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from _leaves(command, (*words, name))
        else:
            yield " ".join((*words, name)), command


COMMANDS = dict(_leaves(root))


def tokens(page, *kinds):
    """Markdown tokens of those kinds, be they blocks or inside one."""
    blocks = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    return [it for block in blocks for it in (block, *(block.children or ())) if it.type in kinds]


def table(page, header):
    """The rows, as lists of cells, of the table whose first line starts with `header`."""
    text = page.read_text("utf-8")
    lines = text[text.index(f"\n{header}") + 1 :].partition("\n\n")[0].splitlines()
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines[2:]]


def shell_lines(page):
    blocks = (token.content for token in tokens(page, "fence") if token.info == "sh")
    return [line for block in blocks for line in block.splitlines() if line.strip()]
