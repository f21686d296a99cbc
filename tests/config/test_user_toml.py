from contextlib import suppress
from typing import Annotated, Literal

import msgspec
import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from tokenmax.config import user_toml
from tokenmax.errors import UserError


class Item(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    size: Annotated[int, msgspec.Meta(ge=1, description="a size from 1")] = 1
    colour: Literal["red", "blue"] | None = None
    tags: dict[str, str] = {}


class Sheet(msgspec.Struct, forbid_unknown_fields=True):
    format: int = 1
    item: list[Item] = []


def load(folder, data):
    (folder / "sheet.toml").write_bytes(data.encode() if isinstance(data, str) else data)
    return user_toml.load(folder / "sheet.toml", Sheet, newest_format=1)


def test_bom_and_crlf_change_nothing(tmp_path):
    text = '[[item]]\nname = """a\nb"""\n'

    assert load(tmp_path, "\ufeff" + text.replace("\n", "\r\n")) == Sheet(item=[Item("a\nb")])


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ('[[item]]\nname="a"\nSise=2', 'item "a": unknown key `Sise`. Did you mean `size`?'),
        ("zzz=1", "unknown key `zzz`. Valid here: format, item."),
        ("[[item]]\nsize=2", "item no. 1: the key `name` is missing."),
        ('[[item]]\nname="a"\nsize=0', 'item "a".size: expected a size from 1.'),
        (
            '[[item]]\nname="a"\ncolour="x"',
            "colour: unknown name `x`. Valid here: blue, red.",
        ),
        ('[[item]]\nname="a"\ntags.x=1', "tags: expected text in quotes, got a whole number."),
        ("format=2\nnew=true", "has format 2"),
        ("\n\nname = a", "sheet.toml:3: invalid TOML"),
        ("a = 1".encode("utf-16"), "not UTF-8"),
        pytest.param("a=" + "[" * 100_000, "nested deeper than", id="deep"),
        pytest.param("#" * 1_000_001, "larger than 1 MB", id="large"),
    ],
)
def test_errors_name_file_place_and_way_out(tmp_path, data, expected):
    with pytest.raises(UserError) as caught:
        load(tmp_path, data)

    assert "sheet.toml" in caught.value.message
    assert expected in f"{caught.value.message} {caught.value.hint}"


KEYS = st.sampled_from(["format", "item", "name", "size", "colour", "tags", "x` - at `$.item[7]"])
VALUES = st.recursive(
    st.integers(-1, 1) | st.sampled_from(["red", "", True, 1.5]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.dictionaries(KEYS, VALUES))
def test_any_document_loads_or_is_explained(tmp_path_factory, document):
    with suppress(UserError):
        assert isinstance(load(tmp_path_factory.getbasetemp(), tomlkit.dumps(document)), Sheet)
