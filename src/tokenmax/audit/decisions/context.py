"""What the user's own set-up adds to every request: instructions, servers, plugins and hooks."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tokenmax.audit.decisions import Decision, Kind, Steps, steps_of
from tokenmax.audit.evidence import Setup
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.proposals import Review
from tokenmax.audit.savings import Saving
from tokenmax.history.events import PrefixPart
from tokenmax.recipes.settings import settings_of
from tokenmax.report.formats import compact, plural

CHARACTERS_PER_TOKEN = 4
LARGE_TOKENS = 2000  # Of an instruction file.
LISTED: tuple[PrefixPart, ...] = ("skills", "subagents", "mcp_servers")


class Paid(NamedTuple):
    cost: float = 0
    tokens: float = 0  # In the last conversation that had it,
    folder: str = ""  # which began here.
    conversations: int = 0
    is_current: bool = False  # The last conversation of some folder still had it.


def carried(review: Review) -> Iterator[Decision]:
    at = cache(lambda folder: steps_of(review.setup.at(folder)))
    on_disk = cache(lambda folder: instruction_sizes(review.setup, folder))
    used, plugin_of = review.evidence.used, steps_of(review.setup.everywhere).plugin_of
    used_plugins = {plugin_of(name) for part in LISTED for name in used[part]}
    prefixes = sorted(review.causes.prefixes, key=lambda pair: pair[0].start)
    newest = {each.folder: each for each, _ in prefixes}
    paid: dict[tuple[Kind, str], Paid] = defaultdict(Paid)
    for each, prefix_cost in prefixes:
        sizes: dict[tuple[Kind, str], float] = defaultdict(float)
        for name, size in _instructions(each, on_disk(each.folder)).items():
            sizes["instructions", name] = size
        for part in LISTED:
            for name, size in each.thread.offered.get(part, {}).items():
                if (plugin := plugin_of(name)) and plugin not in used_plugins:
                    sizes["plugin", plugin] += size
                elif part == "mcp_servers" and name not in used[part]:
                    sizes["mcp_server", name] = size
        # No file makes up more than the prefix that was really paid for.
        bytes_per_token = review.facts.bytes_per_token
        per_byte = prefix_cost / max(each.prefix * bytes_per_token, sum(sizes.values()), 1)
        found = {key: (size * per_byte, size / bytes_per_token) for key, size in sizes.items()}
        for key, (cost, tokens) in (found | _hook_output(each)).items():
            before = paid[key]
            is_current = before.is_current or each is newest[each.folder]
            count = before.conversations + 1
            paid[key] = Paid(before.cost + cost, tokens, each.folder, count, is_current)
    for (kind, name), it in paid.items():
        if it.is_current and (kind != "instructions" or it.tokens >= LARGE_TOKENS):
            yield _decision(kind, name, it, at(it.folder))


def instruction_sizes(setup: Setup, folder: str) -> dict[str, int]:
    """Of a conversation that would begin there today."""
    settings = settings_of(setup.agent, setup.host.at(folder))
    files = {os.path.realpath(path): path for path in steps_of(settings).instruction_files()}
    return {str(path): size for path in files.values() if (size := _size(str(path)))}


def _instructions(conversation: Conversation, on_disk: dict[str, int]) -> dict[str, int]:
    """As the transcript has them, unless they have shrunk since. Most transcripts name no file."""
    recorded = conversation.thread.offered.get("instructions", {})
    if any(map(os.path.isabs, recorded)):
        return {name: min(size, _size(name) or size) for name, size in recorded.items()}
    files = {os.path.join(conversation.folder, name): it for name, it in recorded.items()}
    rest = sum(on_disk.values())
    gone = (name for name in files if name.endswith(".md") and name not in on_disk)
    return on_disk | {name: files[name] - rest for name in gone if files[name] > rest}


def _size(path: str) -> int:
    try:
        return os.path.getsize(path) if os.path.isfile(path) else 0
    except OSError:
        return 0


def _hook_output(conversation: Conversation) -> dict[tuple[Kind, str], tuple[float, float]]:
    """By event, the cost and the tokens. Each is written once, and read until a compaction."""
    requests, found = conversation.requests, dict[tuple[Kind, str], tuple[float, float]]()
    if not conversation.thread.hook_output:
        return found
    later = [0.0] * (len(requests) + 1)  # What a token costs from that request on.
    for at, request in reversed(list(enumerate(requests))):
        price = request.read_price if request.read > request.previous / 2 else request.new_price
        later[at] = 0 if request.recorded.compaction else price + later[at + 1]
    for at, event, characters in conversation.thread.hook_output:
        if at < len(requests):
            cost, tokens = found.get(("hook_output", event), (0, 0))
            added = characters / CHARACTERS_PER_TOKEN
            cost += added * (requests[at].new_price + later[at + 1])
            found["hook_output", event] = cost, tokens + added
    return found


def _decision(kind: Kind, name: str, paid: Paid, steps: Steps) -> Decision:
    size, count = f"{compact(paid.tokens)} tokens", plural(paid.conversations, "conversation")
    saving = Saving(paid.cost, paid.cost, paid.cost)
    if kind == "instructions":
        saving = Saving(paid.cost / 2, paid.cost / 2, paid.cost / 2)
        finding = f"Its {size} went with every request of {count}. The figure is for half of them."
        step = f"Cut {name} by half: move what few tasks need to files that it only names."
    elif kind == "hook_output":
        finding = f"It entered {count}, the last with {size}. No transcript shows if it helped."
        step = steps.drop_hook(name)
    else:
        finding = f"Its {size} went with every request of {count}, and none of it was ever called."
        step = steps.drop_plugin(name) if kind == "plugin" else steps.drop_server(name)
    return Decision(kind, name, paid.cost, saving, finding, step)
