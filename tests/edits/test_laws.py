"""remove(put(x)) == x, byte for byte, for every kind of edit."""

import json
import tomllib

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tokenmax.edits.base import Unsafe
from tokenmax.edits.block import END, START, Block
from tokenmax.edits.json_entry import JsonHook, JsonValue, canonical
from tokenmax.edits.json_path import JsonPath
from tokenmax.edits.json_schema import WithSchema
from tokenmax.edits.json_text import parse
from tokenmax.edits.line import Line
from tokenmax.edits.toml_key import TomlKey
from tokenmax.edits.whole_file import WholeFile

BOM = b"\xef\xbb\xbf"
boms = st.sampled_from([b"", b"", BOM])


def group(command):
    return {"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}


JSON_PARTS = [
    (JsonHook(("hooks", "PreToolUse"), "ours", True), canonical(group("ours"))),
    (JsonHook(("hooks", "PostToolUse"), "ours", True), canonical(group("ours too"))),
    (JsonValue(("tools", "cap"), True), "2000"),
    (JsonValue(("cap",), True), '"text"'),
]

markdown_pieces = st.sampled_from(
    [
        *(b"\n", b"\r\n", b"\r", b"text", b"# Title\n", b"  ", b"\xe9", b"\xe2\x98\x95", b"- "),
        f"See `{START}` and {END}.\n".encode(),
        f"\n    {START}\n".encode(),
        f"\n\n```md\n{START}\nmine\n{END}\n```\n".encode(),
        f"\n\n~~~~\r\n```\r\n{START}\r\n~~~~\r\n".encode(),
    ]
)
markdown = st.builds(lambda bom, pieces: bom + b"".join(pieces), boms, st.lists(markdown_pieces))


@given(st.none() | markdown)
@settings(max_examples=300)
def test_block(data):
    block = Block()
    added, facts = block.put(data, "one\ntwo", {})
    assert added.startswith(data or b"")
    assert block.read(added) == ["one\ntwo"]
    updated, facts = block.put(added, "three", facts, "one\ntwo")
    assert block.read(updated) == ["three"]
    assert block.remove(updated, "three", facts)[0] == data


@given(markdown)
def test_text_added_below_the_block_stays_on_a_line_of_its_own(data):
    added, facts = Block().put(data, "ours", {})
    rest = Block().remove(added + b"later\n", "ours", facts)[0]
    assert rest.startswith(data)
    assert rest.removeprefix(BOM).splitlines()[-1] == b"later"


@given(
    st.none() | st.binary(), st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff"))
)
def test_whole_file(data, content):
    added, facts = WholeFile().put(data, content, {})
    assert WholeFile().read(added) == [content]
    assert WholeFile().remove(added, content, json.loads(json.dumps(facts)))[0] == data


@given(st.none() | st.text("ab#\r\n ").map(str.encode))
def test_line(data):
    edit = Line("**/ours")
    added, facts = edit.put(data, edit.line, {})
    assert edit.read(added) == [edit.line]
    assert edit.remove(added + b"later\n", edit.line, facts)[0].splitlines()[-1] == b"later"
    assert edit.remove(added, edit.line, facts)[0] == data


spaces = st.sampled_from(["", "", " ", "\n", "\n  ", "\r\n\t", "\n\n    "])
comments = st.sampled_from([' // a, "b" }\n', "/* [ */", "// c \r\n  ", "/* d\n */ "])
scalars = st.sampled_from(
    [
        "1e3",
        "2.50",
        "18014398509481985",
        "-0",
        "null",
        '"\\u00e9\\/"',
        '"// ,]"',
        '"☕"',
        "9" * 5000,
    ]
)


@st.composite
def json_files(draw, gaps, commas=False):
    def container(brackets, members):
        inside = ",".join(draw(gaps) + member + draw(gaps) for member in members)
        if commas and inside and draw(st.booleans()):
            inside += "," + draw(gaps)
        return brackets[0] + (inside or draw(gaps)) + brackets[1]

    def members(**values):
        names = draw(st.lists(st.sampled_from(sorted(values)), max_size=3))
        pairs = [f'"{name}"{draw(gaps)}:{draw(gaps)}{values[name]()}' for name in names]
        return container("{}", pairs)

    def anything():
        return container("[]", draw(st.lists(scalars, max_size=2)))

    def groups():
        return container("[]", [json.dumps(group("theirs"))] * draw(st.integers(0, 2)))

    root = members(
        a=lambda: draw(scalars),
        b=anything,
        hooks=lambda: members(PreToolUse=groups, PostToolUse=groups, Stop=groups),
        tools=lambda: members(c=anything),
    )
    return draw(boms) + (draw(gaps) + root + draw(gaps)).encode()


blank_files = st.builds(lambda bom, gap: bom + gap.encode(), boms, spaces)


@given(
    st.none() | blank_files | json_files(spaces) | json_files(spaces | comments),
    st.lists(st.sampled_from(JSON_PARTS), min_size=1, unique=True),
    st.data(),
)
@settings(max_examples=400)
def test_json_parts_leave_in_any_order(original, parts, choices):
    data, facts = original, {}
    for edit, content in parts:
        data, facts = edit.put(data, content, facts)
    for edit, content in choices.draw(st.permutations(parts)):
        assert edit.read(data) == [content]
        data, facts = edit.remove(data, content, facts)
    assert data == original


JSONC_PARTS = [
    (JsonPath(("b",), "a/.*", "jsonc"), '"a/b.md"'),
    (JsonValue(("tools", "d", "e"), "jsonc"), "1"),
    (JsonValue(("f",), "jsonc"), "[2]"),
]


@given(
    st.none() | blank_files | json_files(spaces | comments, commas=True),
    st.lists(st.sampled_from(JSONC_PARTS), min_size=1, unique=True),
    st.data(),
)
@settings(max_examples=300)
def test_so_they_do_with_trailing_commas_and_a_schema(original, parts, choices):
    data, facts = original, {}
    for edit, content in parts:
        data, facts = WithSchema(edit, "x").put(data, content, facts)
    for edit, content in choices.draw(st.permutations(parts)):
        assert edit.read(data) == [content]
        data, facts = WithSchema(edit, "x").remove(data, content, facts)
    assert data == original


@pytest.mark.parametrize("text", ["[,]", "{ , }", "[1,,]"])
def test_a_comma_that_follows_nothing_is_no_trailing_one(text):
    with pytest.raises(Unsafe):
        parse(text, "jsonc")


@given(json_files(spaces))
def test_a_json_edit_means_what_the_standard_parser_says(data):
    def load(raw):
        return json.loads(raw, parse_int=str)

    expected = load(data)
    expected.setdefault("hooks", {}).setdefault("PreToolUse", []).append(group("ours"))
    edit, content = JSON_PARTS[0]
    assert load(edit.put(data, content, {})[0]) == expected


@given(json_files(spaces | comments), st.data())
@settings(max_examples=200)
def test_deleting_any_json_member_leaves_valid_json_with_the_others(data, choices):
    document = parse(data.decode(), True)
    keys = [key for key in document.value if document.code.count(f'"{key}"') == 1]
    assume(keys)
    key = choices.draw(st.sampled_from(keys))
    rest = {name: value for name, value in document.value.items() if name != key}
    assert parse(document.delete((key,)), True).value == rest


toml_pieces = st.sampled_from(
    [
        *(
            "#:schema x\n",
            "# note\n",
            "\n",
            "\r\n",
            "a = 0x10 # hex\n",
            "b = 1_000\r\n",
            "n = nan\n",
        ),
        'c = """\ncap = 2000\n"""\n',
        "[t]\ncap = 2000\n",
        "[[u]]\n[v]\n[[u]]\n",
        "d = 'é'",
    ]
)


@given(
    st.none()
    | st.builds(lambda b, p: b + "".join(p).encode(), boms, st.lists(toml_pieces, unique=True))
)
@settings(max_examples=200)
def test_toml_key(data):
    edit = TomlKey(("cap",))
    try:
        assume(not edit.read(data))
    except Unsafe:
        assume(False)
    added, facts = edit.put(data, "2000", {})
    assert tomllib.loads(added.decode("utf-8-sig"))["cap"] == 2000
    updated, facts = edit.put(added, "3000", facts, "2000")
    assert edit.read(updated) == ["3000"]
    assert edit.remove(updated, "3000", facts)[0] == data


@pytest.mark.parametrize(
    "edit", [Block(), TomlKey(("cap",)), *(edit for edit, _ in JSON_PARTS[::2])]
)
@given(st.binary() | st.text('{}[]",:/*\\ \n1aN=hooks').map(str.encode))
def test_any_bytes_are_refused_or_come_back(edit, data):
    content = JSON_PARTS[0][1] if isinstance(edit, JsonHook) else "1"
    try:
        added, facts = edit.put(data, content, {})
        edit.read(data)
    except Unsafe as refusal:
        assert refusal.hint
    else:
        assert edit.remove(added, content, facts)[0] == data
