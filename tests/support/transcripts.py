"""Synthetic transcripts in the three agents' formats, for tests and benchmarks."""

import json
import shutil
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tokenmax.history.readers import read_requests
from tokenmax.system.host import Host

DAY = 86_400
INSTALLED = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
FIXTURES = Path(__file__).parents[1] / "fixtures/usage"
_numbers = count(1)


class Turn(NamedTuple):
    time: float
    input: int = 100
    cache_read: int = 0
    output: int = 10
    result: str = "tool output"


def iso(time):
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def new_id():
    return f"{next(_numbers):08x}-0000-4000-8000-000000000000"


def encode(lines):
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines).encode()


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(lines))
    return path


def copy_recorded(home, *agents):
    """Give the home what the real agents wrote, and return the true figures of each."""
    truth = {}
    for agent in agents or ("claude", "codex", "gemini"):
        shutil.copytree(FIXTURES / agent / "transcripts", home / f".{agent}")
        expected = json.loads((FIXTURES / agent / "expected.json").read_bytes())
        truth[agent] = expected.get("per_request") or expected["requests"]
    return truth


def host_at(home):
    return Host(home, home, {}, "linux")


def requests_in(home, agent):
    return read_requests(agent, host_at(home))


def counted(figures):
    """The number of turns and the four totals, from bench's JSON."""
    return figures["turns"], figures["totals"]


def summed(requests):
    buckets = ("input", "cache_read", "cache_write", "output")
    return len(requests), {name: sum(request[name] for request in requests) for name in buckets}


def mark_installed(home, time=INSTALLED):
    (home / ".tokenmax").mkdir(exist_ok=True)
    (home / ".tokenmax/installed_at").write_text(iso(time) + "\n")


def claude_reply(
    turn, key, *, session="s", cwd="/home/dev/shop", model="claude-sonnet-4-6", **usage
):
    counters = {
        "input_tokens": turn.input,
        "cache_read_input_tokens": turn.cache_read,
        "cache_creation_input_tokens": 0,
        "output_tokens": turn.output,
    }
    content = [{"type": "text", "text": "I will look."}]
    return {
        "message": {
            "id": f"msg_{key}",
            "role": "assistant",
            "model": model,
            "content": content,
            "usage": counters | usage,
        },
        "requestId": f"req_{key}",
        "type": "assistant",
        "timestamp": iso(turn.time),
        "cwd": cwd,
        "sessionId": session,
        "version": "2.1.358",
    }


def claude_session(home, turns, **fields):
    session, lines = new_id(), []
    for turn in turns:
        reply = claude_reply(turn, new_id(), session=session, **fields)
        message = {"role": "user", "content": [{"type": "tool_result", "content": turn.result}]}
        result = {"message": message, "toolUseResult": {"stdout": turn.result}, "type": "user"}
        lines += [reply, reply, result | {key: reply[key] for key in ("timestamp", "cwd")}]
    return write(home / ".claude/projects/-home-dev-shop" / f"{session}.jsonl", lines)


def codex_line(time, kind, /, **payload):
    return {"timestamp": iso(time), "type": kind, "payload": payload}


def codex_usage(turns):
    context, output = sum(t.input + t.cache_read for t in turns), sum(t.output for t in turns)
    return {
        "input_tokens": context,
        "cached_input_tokens": sum(turn.cache_read for turn in turns),
        "output_tokens": output,
        "reasoning_output_tokens": 0,
        "total_tokens": context + output,
    }


def codex_session(home, turns, *, thread=None, recorded_from=0, cwd="/home/dev/shop", **meta):
    """Turns before the position `recorded_from` have only a token count, as in older releases."""
    thread, start = thread or new_id(), turns[0].time
    lines = [
        codex_line(start, "session_meta", id=thread, cwd=cwd, **meta),
        codex_line(start, "turn_context", cwd=cwd, model="gpt-5.5"),
    ]
    for position, turn in enumerate(turns):
        usage, time = codex_usage([turn]), turn.time
        if position >= recorded_from:
            record = {"response_id": new_id(), "model": "gpt-5.5", "usage": usage}
            lines.append(codex_line(time, "token_usage_record", thread_id=thread, **record))
        info = {"total_token_usage": codex_usage(turns[: position + 1]), "last_token_usage": usage}
        lines += [
            codex_line(time, "response_item", type="function_call_output", output=turn.result),
            codex_line(time, "event_msg", type="token_count", info=info),
        ]
    return write(home / ".codex/sessions/2026/06/01" / f"rollout-{thread}.jsonl", lines)


def gemini_session(home, turns, *, cwd="/home/dev/shop"):
    session, folder = new_id(), home / ".gemini/tmp" / Path(cwd).name
    lines = [{"sessionId": session, "startTime": iso(turns[0].time), "kind": "main"}]
    for turn in turns:
        context = turn.input + turn.cache_read
        tokens = {"input": context, "cached": turn.cache_read, "output": turn.output}
        message = {"id": new_id(), "timestamp": iso(turn.time), "type": "gemini", "content": ""}
        message |= {"tokens": tokens | {"total": context + turn.output}, "model": "gemini-2.5-pro"}
        lines += [message, message | {"toolCalls": [{"result": turn.result}]}]
    path = write(folder / "chats" / f"session-{session}.jsonl", lines)
    (folder / ".project_root").write_text(cwd)
    return path


SESSION_WRITERS = {"claude": claude_session, "codex": codex_session, "gemini": gemini_session}
