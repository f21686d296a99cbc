"""Hides the user's own text in a plan, since plans end up in logs and bug reports.

Only what is known to be ours is shown, and the names of settings. Each line keeps its place.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from tokenmax.config import HEAD, INSTALL_KEYS
from tokenmax.edits import block, json_text, toml_key, toml_text
from tokenmax.edits.base import Unsafe, as_text, decode, readable
from tokenmax.engine.plan.changes import Change, Plan
from tokenmax.engine.state.manifest import NOTHING
from tokenmax.engine.state.slots import Slot
from tokenmax.engine.state.stored import digest
from tokenmax.recipes.content import Context, render
from tokenmax.recipes.tools import known_tools

HIDDEN = "<hidden>"
WORD = r"[\w+-][\w.:+-]*+"
JSON_TOKEN = rf"(?s){json_text.STRING_OR_COMMENT.pattern}|{WORD}"
TOML_TOKEN = rf"(?s){toml_text.LONG}|{toml_text.QUOTED}|#[^\r\n]*+|{WORD}"
# In a valid file, a bare word is a name, true or false. A name that is a path or URL is hidden.
NAME = re.compile(r"""[A-Za-z_]|(["'])[\w$. -]*+\1\s*+[:=]""")
# Such as a share, a time, a tier or a model. An ARN, a URL or a key is none.
PLAIN_NAME = r"[\d.]{1,9}[%a-z]?|[a-z]{1,12}([-.]([a-z]{1,8}|\d{1,8}))*(\[1m\])?"
LINE = r"[^\s\ufeff][^\r\n]*+"


def masked(plan: Plan, change: Change) -> Iterator[str]:
    """The file before and after the change."""
    slots = [step.slot for step in plan.steps if step.slot.target == change.target]
    sides = (change.before, change.after)
    if slots:
        ours = [text for slot in slots for text in _our_contents(plan, slot, sides)]
    else:
        ours = [text for data in sides for text in _choices(data)]
    lines = {block.START, block.END, *(line.strip() for it in ours for line in it.split("\n"))}
    is_settings = not slots or any(slot.part.key for slot in slots)
    known = lines | {it[0] for text in ours for it in re.finditer(JSON_TOKEN, _unescaped(text))}
    for data in sides:
        text = as_text(data)
        if is_settings and (tokens := _tokens(text, change.paths[0].suffix)):
            yield re.sub(tokens, lambda token: _shown(token, known), text)
        else:
            yield re.sub(LINE, lambda line: line[0] if line[0].strip() in lines else HIDDEN, text)


def masked_levers(states: Mapping[str, dict[str, object]]) -> dict[str, dict[str, object]]:
    return {
        name: found if found["state"] == "set" else found | {"value": own_value(found["value"])}
        for name, found in states.items()
    }


def own_value(value: object) -> object:
    """The user's own value of a lever, as a plan may name it."""
    return HIDDEN if isinstance(value, str) and not re.fullmatch(PLAIN_NAME, value) else value


def without_addresses(sentence: str) -> str:
    """A model may be named by an ARN or a URL, which holds an account or a password."""
    return re.sub(r"\b(arn:|\w{1,16}://)\S*[^\s.]", HIDDEN, sentence)


def _our_contents(plan: Plan, slot: Slot, sides: tuple[bytes | None, ...]) -> Iterator[str]:
    """What the recipe has for the part, and what we have a record of writing."""
    yield render(slot.part, Context(tuple(known_tools()), slot.site.scope))
    manifests = (plan.before.installations, plan.after.installations)
    records = (it.get(slot.site, NOTHING).records.get(slot.part.id) for it in manifests)
    hashes = {record.hash for record in records if record}
    for data in sides:
        yield from (it for it in readable(slot.part.edit, data) if digest(it) in hashes)


def _choices(config_file: bytes | None) -> Iterator[str]:
    yield from HEAD.values()
    with suppress(Unsafe):
        document = toml_key.parse(decode(config_file))
        yield json.dumps([document.get(key) for key in ("format", *INSTALL_KEYS)], default=str)


def _unescaped(content: str) -> str:
    try:
        return json.dumps(json.loads(content), ensure_ascii=False)
    except ValueError:
        return ""


def _tokens(text: str, suffix: str) -> str | None:
    """None for a file that is not valid: in it, a name cannot be told from a value."""
    with suppress(Unsafe):
        if suffix == ".toml":
            toml_key.parse(text)
            return TOML_TOKEN
        json_text.parse(text, True)
        return JSON_TOKEN
    return None


def _shown(token: re.Match[str], ours: set[str]) -> str:
    text = token[0]
    if NAME.match(token.string, token.start()) or text in ours or text.replace("_", "") in ours:
        return text
    return re.sub(LINE, HIDDEN, text)
