"""The manual against the code, in both directions."""

import ast
import re
import shlex

import click
import pytest
from support.manual import COMMANDS, PAGES, TOP, shell_lines, table, tokens

from tokenmax.cli.root import command_first, with_backup_as_switch
from tokenmax.recipes import AGENTS, levers

REFERENCE = TOP / "docs/commands.md"
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")
# What the manual says of the flags of the agents, the tools and our test script.
OTHER_PROGRAMS_FLAGS = {
    "--accept-all",
    "--all",
    "--disallowedTools",
    "--ephemeral",
    "--profile",
    "--heading",
    "--no-session-persistence",
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def flags_of(command, *, hidden=False):
    options = (it for it in command.params if isinstance(it, click.Option))
    names = (
        name for it in options if hidden or not it.hidden for name in it.opts + it.secondary_opts
    )
    return {name for name in names if name.startswith("--")}


def spans(text):
    return re.findall(r"`([^`]+)`", text)


def listed_commands():
    """Each command of the reference's table, with the page that its row links to."""
    return {
        re.match(r"[a-z ]+", span)[0].strip(): link and TOP / "docs" / link[1]
        for cell, _ in table(REFERENCE, "| Command | Does")
        for link in [re.search(r"\]\(([\w./-]+)", cell)]
        for span in spans(cell)
    }


def listed_flags():
    """Each flag of the reference's table, with the commands that it is said to be for."""
    found, commands = {}, set()
    for flags, whose, _ in table(REFERENCE, "| Flag | For"):
        named = set(spans(whose))
        if whose.startswith("All but"):
            commands = {name for name in COMMANDS if name.split()[0] not in named}
        else:
            commands = named | commands if whose.startswith("The same") else named
        found |= dict.fromkeys(FLAG.findall(flags), commands)
    return found


def test_the_reference_lists_every_command_and_no_other():
    assert sorted(listed_commands()) == sorted(COMMANDS)


def test_each_flag_of_the_reference_is_one_of_the_commands_that_it_names():
    for flag, names in listed_flags().items():
        assert [name for name in names if flag not in flags_of(COMMANDS[name])] == [], flag


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_is_in_the_reference_or_on_the_commands_page(name):
    described = {flag for flag, names in listed_flags().items() if name in names}
    if page := listed_commands()[name]:
        described |= set(FLAG.findall(page.read_text("utf-8")))
    assert flags_of(COMMANDS[name]) - described == set()


def test_the_flags_that_a_script_may_always_pass():
    text = " ".join(REFERENCE.read_text("utf-8").split())
    exceptions, flags = map(
        spans, re.search(r"every command but (.*?) accepts (.*?)\.", text).groups()
    )
    taking_all = {name for name, it in COMMANDS.items() if flags_of(it, hidden=True) >= set(flags)}
    assert taking_all == {name for name in COMMANDS if name.split()[0] not in exceptions}


@each_page
def test_every_flag_that_a_page_names_exists(page):
    known = {"--help"}.union(*(flags_of(it, hidden=True) for it in COMMANDS.values()))
    for script in (TOP / "benchmarks").glob("*.py"):
        known |= set(re.findall(r'add_argument\(\s*"(--[\w-]+)', script.read_text("utf-8")))
    named = (FLAG.match(token.content) for token in tokens(page, "code_inline"))
    assert {flag[0] for flag in named if flag} - known - OTHER_PROGRAMS_FLAGS == set()


@each_page
def test_every_call_that_a_page_shows_would_be_understood(page):
    lines = [*shell_lines(page), *(token.content for token in tokens(page, "code_inline"))]
    for line in (line for line in lines if line.startswith("tokenmax ")):
        words = shlex.split(re.split(r" [|>] ", line)[0], comments=True)[1:]
        words = command_first(with_backup_as_switch(words))
        said = " ".join(words) + " "
        name = next((name for name in COMMANDS if said.startswith(f"{name} ")), None)
        if name is None:  # a group by its name alone
            assert any(each.startswith(said) for each in COMMANDS), line
            continue
        assert set(FLAG.findall(said)) <= flags_of(COMMANDS[name], hidden=True) | {"--help"}, line
        if settings := re.findall(r"--set (\S+)", said):
            levers.parse_choices(settings, [it for it in AGENTS if it in words] or AGENTS)


def error_codes():
    """Every `code="..."` in the source, the default, and the steps' codes, passed by position."""
    codes = {"bad_input"}
    for path in (TOP / "src/tokenmax").rglob("*.py"):
        source = path.read_text("utf-8")
        codes |= set(re.findall(r'"([a-z]+_failed)"', source))
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.keyword) and node.arg == "code":
                codes |= {it.value for it in ast.walk(node) if isinstance(it, ast.Constant)}
    return codes - {"cancelled"}  # A no to the question, which --json never asks.


def test_the_reference_lists_every_error_code_and_no_other():
    listed = [
        code for cell, _ in table(REFERENCE, "| `errorCode` | Meaning") for code in spans(cell)
    ]
    assert sorted(listed) == sorted(error_codes())


def anchors(page):
    text = re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))
    titles = re.findall(r"(?m)^#+ (.*)", text)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    targets = [token.attrs["href"] for token in tokens(page, "link_open")]
    targets += re.findall(r'<img src="([^"]+)"', page.read_text("utf-8"))
    return [target.partition("#")[::2] for target in targets if "://" not in target]


@each_page
def test_every_link_leads_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        for target in [page.parent / path if path else page]
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert {TOP / path for path, _ in links(readme)} >= set(others)


def test_the_readme_quotes_the_measurements():
    def percents(*cells):
        return list(map(float, re.findall(r"([\d.]+)%", " ".join(cells))))

    page = TOP / "docs/benchmarks.md"
    on_a_key, published = table(page, "| On an API key | Bill"), table(page, "| History | Bill")
    quoted = table(PAGES[0], "| [Replayed]")
    sources = [(on_a_key, 2), (on_a_key, 4), (published, 2)]

    for row, ((*histories, total), column) in zip(quoted, sources, strict=True):
        each = percents(*(history[column] for history in histories))
        figures = [*percents(*total[column : column + 2]), min(each), max(each)]
        assert row[1] == total[1]
        assert percents(*row[2:]) == pytest.approx(figures, abs=0.5)
    text = " ".join(PAGES[0].read_text("utf-8").split())
    headline = re.search(
        r"(\d+%) of [^*]* on an API key\*\*, and \*\*(\d+%) on subscriptions", text
    )
    assert headline.groups() == (quoted[0][2], quoted[2][2])
