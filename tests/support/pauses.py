"""Claude Code's records of a conversation with pauses, and of the mod's pings and prunes."""

import time
from typing import NamedTuple

from support.conversations import OUTPUT, READ, WRITE
from support.transcripts import DAY, iso, new_id, write

MODEL = "claude-sonnet-4-6"  # `price_file` has its rates.
REPLY, PING_EVERY = 100, 270
NOTICE = (
    "<command-name>/compact</command-name>\n<command-args>tokenmax: the cache has expired, "
    "pruning about 30,000 tokens of old tool output</command-args>"
)


class Step(NamedTuple):
    """A pause, what ends it, and the request that follows."""

    minutes: float = 0.1
    tool: str = ""  # Whose result ends it. Without one, a prompt does.
    tokens: int = 0  # Of that result.
    pings: int = 0  # That were sent in it.
    is_lost: bool = False  # The cache, for all the pings.
    pruned: int = 0  # Tokens.
    lines: tuple = ()  # Other records in it.
    version: str = "2.1.358"


def reads(number, tokens=5000, tool="Read"):
    return [Step(tool=tool, tokens=tokens)] * number


def ping_cost(context, number=1):
    """After a turn, as the replay has it: the first writes the reply."""
    each = (context + REPLY) * READ + 12 * WRITE + OUTPUT
    return (number * each + REPLY * (WRITE - READ)) / 1e6


def rewrite_cost(tokens):
    return tokens * (WRITE - READ) / 1e6


def record(home, steps, *, prefix=100_000, start=None, lifetime=300, last_pings=0, **fields):
    """A first request, then one for each step. Each reply adds `REPLY` tokens."""
    session, lines, calls = new_id(), [], []
    now = time.time() - 9 * DAY if start is None else start
    model = fields.pop("model", MODEL)
    place = {"cwd": "/home/dev/shop", "sessionId": session, "entrypoint": "cli"} | fields
    split = f"ephemeral_{'1h' if lifetime > 300 else '5m'}_input_tokens"

    def add(kind, to=lines, at=None, **more):
        side = {"isSidechain": to is calls, "type": kind}
        to.append(side | more | {"timestamp": iso(at or now)} | place)

    def usage(read, written, output):
        counts = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        return counts | {"input_tokens": 0, "output_tokens": output}

    def ping(number, context):
        for n in range(1, number + 1):
            call = {"type": "model_call", "source": "complete", "plugin": "tokenmax"}
            came = {"usage": usage(context, 0, 1), "requestId": new_id()}
            for part in ({"sent": {"model": model, "from": {}}}, {"came": came}):
                add("attachment", calls, now + n * PING_EVERY, attachment=call | part)

    context, read = prefix, 0
    for step in (*steps, None):
        call, version = new_id(), place.pop("version", "2.1.358")
        block = {"type": "text", "text": "Done."}
        if step and step.tool:
            block = {"type": "tool_use", "id": call, "name": step.tool, "input": {}}
        counts = usage(read, context - read, REPLY) | {"cache_creation": {split: context - read}}
        reply = {"id": f"msg_{call}", "model": model, "content": [block], "usage": counts}
        add("assistant", message=reply, version=version)
        ping(step.pings if step else last_pings, context)
        if not step:
            break
        now, place["version"] = now + step.minutes * 60, step.version
        lines += step.lines
        if step.pruned:
            add("system", subtype="compact_boundary", compactMetadata={"trigger": "manual"})
            add("assistant", message=reply | {"usage": counts | usage(0, 0, 0)}, copyOf=call)
            add("user", message={"role": "user", "content": NOTICE})
        result = {"type": "tool_result", "tool_use_id": call, "content": "word" * step.tokens}
        add("user", message={"role": "user", "content": [result] if step.tool else "Go."})
        is_warm = step.minutes * 60 <= step.pings * PING_EVERY + lifetime and not step.is_lost
        read, context = context * is_warm, context + REPLY + step.tokens - step.pruned
    folder = home / ".claude/projects/shop"
    if calls:
        write(folder / session / "subagents/model-calls/calls.jsonl.record", calls)
    return write(folder / f"{session}.jsonl", lines)
