"""The real Claude Code in a terminal, on a stepped clock, against a model whose cache expires.

with ExpiringModel(Clock(machine), [Shell("ls"), Say("One.")]) as model:
    with Claude(machine, model) as claude:
        claude.ask("Hello.", "One.")
        claude.pause(20 * 60)
"""

import json
import shlex
import subprocess
import sys
import time
from functools import partial
from types import SimpleNamespace

import psutil
import pytest

from support.machine import find_real
from support.model import ScriptedModel, play
from support.waiting import is_gone, wait_until
from tokenmax.headless.apis import anthropic
from tokenmax.headless.apis.wire import new_id, stream
from tokenmax.headless.job import DUMMY_KEY
from tokenmax.headless.script import BYTES_PER_TOKEN, Say, Usage

MODEL = "claude-opus-5-6"
LIFETIMES = {"5m": 300, "1h": 3600}
PING_AFTER = {"5m": 270, "1h": 3300}


class Clock:
    """Runs as the real one does, from `behind` seconds ago, and can be put forward."""

    def __init__(self, machine, behind=0):
        if sys.platform != "linux":
            pytest.skip("the clock is stepped with LD_PRELOAD")
        prefix = find_real("faketime").resolve().parents[1]
        library = next(prefix.glob("lib/**/faketime/libfaketime.so.1"))
        self.file, self.offset = machine.folder / "clock", -behind
        self.env = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_NO_CACHE": "1",
        }
        self.step(0)

    def now(self):
        return time.time() + self.offset

    def step(self, seconds):
        self.offset += max(0, round(seconds))
        draft = self.file.with_suffix(".new")
        draft.write_text(f"{self.offset:+}")
        draft.replace(self.file)


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def is_ping(request):
    return request.body["max_tokens"] == 1 and bool(request.tools)


def lifetime_of(request):
    return "1h" if '"ttl": "1h"' in json.dumps(request.body) else "5m"


class ExpiringModel(ScriptedModel):
    """A request reads the longest prefix that another marked or read within the cache's lifetime.

    Pings and side requests take no step of the script. `pad` tokens are added to each prefix,
    and each answer begins with `thinks` characters of thinking. A list of calls is one answer.
    """

    def __init__(self, clock, script=(), *, pad=0, thinks=0):
        self.clock, self.pad, self.thinks, self.expiries = clock, pad, thinks, {}
        self.answer_to_pings = Say(".")
        self.last = None  # when the conversation's last request or ping came, and its lifetime
        self.script = script if callable(script) else play(script)
        self.apis = [SimpleNamespace(**vars(anthropic) | {"reply": partial(_reply, thinks)})]
        super().__init__(self._step, usage=self._meter)

    @property
    def pings(self):
        return [exchange for exchange in self.ledger if is_ping(exchange.request)]

    @property
    def turns(self):
        """The conversation's own requests."""
        return [it for it in self.ledger if it.request.tools and not is_ping(it.request)]

    def _step(self, request):
        if not request.tools:
            return Say("Side answer.")
        self.last = self.clock.now(), lifetime_of(request)
        return self.answer_to_pings if is_ping(request) else self.script(request)

    def _meter(self, request, step):
        body, now = request.body, self.clock.now()
        system = [it for it in body.get("system", ()) if "billing-header" not in it["text"]]
        said = [block for message in body["messages"] for block in blocks_of(message)]
        chain, size, read, marked = request.model, self.pad * bool(request.tools), 0, 0
        expiry, found = now + LIFETIMES[lifetime_of(request)], (None, 0)
        for block in (*body.get("tools", ()), *system, *said):
            text = json.dumps({k: v for k, v in sorted(block.items()) if k != "cache_control"})
            chain, size = hash((chain, text)), size + len(text) // BYTES_PER_TOKEN
            if self.expiries.get(chain, 0) > now:
                found = chain, size
            if "cache_control" in block:  # nothing after the last mark is read
                self.expiries[found[0]] = self.expiries[chain] = expiry
                read, marked = found[1], size
        written = max(0, marked - read)
        answer = len(json.dumps(step)) + self.thinks * bool(request.tools)
        output = min(body["max_tokens"], 1 + answer // BYTES_PER_TOKEN)
        return Usage(size - read - written, read, written, output)


def _reply(thinks, path, request, step, usage):
    """With what the product's scripted model leaves out: thinking, and the writes' lifetime."""
    steps = step if isinstance(step, list) else [step]
    replies = [anthropic.reply(path, request, it, usage) for it in steps]
    if not request.body.get("stream"):
        return replies[0]
    parts = [
        [json.loads(line[6:]) for line in reply.body.splitlines() if line.startswith("data: ")]
        for reply in replies
    ]
    start, *_, ending, stop = parts[-1]
    blocks = [events[1:-2] for events in parts]
    start["message"]["usage"]["cache_creation"] = ending["usage"]["cache_creation"] = {
        f"ephemeral_{name}_input_tokens": usage.cache_write * (name == lifetime_of(request))
        for name in LIFETIMES
    }
    if is_ping(request):
        ending["delta"]["stop_reason"] = "max_tokens"
    elif thinks and request.tools:
        opening = {"type": "thinking", "thinking": "", "signature": ""}
        thought = {"type": "thinking_delta", "thinking": "t" * thinks}
        signature = {"type": "signature_delta", "signature": new_id("sig")}
        thinking = [
            {"type": "content_block_start", "content_block": opening},
            {"type": "content_block_delta", "delta": thought},
            {"type": "content_block_delta", "delta": signature},
            {"type": "content_block_stop"},
        ]
        blocks.insert(0, thinking)
    content = (event | {"index": index} for index, events in enumerate(blocks) for event in events)
    return stream([start, *content, ending, stop])


class Claude:
    """Runs in tmux while it is open as a context manager. `args` are its own."""

    def __init__(self, machine, model, *args, env=None):
        machine.add_real("claude")
        self.machine, self.model, self.clock, self.width = machine, model, model.clock, 160
        self.tmux = [find_real("tmux"), "-u", "-f", "/dev/null", "-S", "tmux.socket"]
        self.args = [f"--model={MODEL}", "--permission-mode=default", *args]
        self.env = self.clock.env | {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "TERM": "xterm-256color",
            **(env or {}),
        }
        if not (machine.home / ".claude.json").exists():
            welcomed = {
                "hasCompletedOnboarding": True,
                "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]]},
                "projects": {str(machine.project): {"hasTrustDialogAccepted": True}},
            }
            machine.write(".claude.json", json.dumps(welcomed))

    def __enter__(self):
        line = shlex.join(["env", *map("=".join, self.env.items()), "claude", *self.args])
        size = ["-x", self.width, "-y", 100]
        where = ["-c", self.machine.project, "-P", "-F", "#{pane_pid}"]
        self.process = psutil.Process(int(self._tmux("new", "-d", *size, *where, f"exec {line}")))
        try:
            self.wait_for("\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}")
        except AssertionError:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self._tmux("kill-server")
        wait_until(lambda: is_gone(self.process))

    def _tmux(self, *words):
        argv, place = [*self.tmux, *map(str, words)], self.machine
        done = subprocess.run(argv, cwd=place.folder, env=place.env, capture_output=True)
        return done.stdout.decode()

    @property
    def screen(self):
        return "\n".join(filter(str.strip, self._tmux("capture-pane", "-p", "-J").splitlines()))

    def wait_for(self, words, seconds=90):
        if not _comes_true(lambda: words in self.screen, seconds):
            raise AssertionError(f"{words!r} is not on the screen:\n{self.screen}")

    def press(self, key):
        self._tmux("send-keys", key)

    def type(self, words):
        self._tmux("send-keys", "-l", words)
        self.wait_for(words.strip())

    def ask(self, words, answer=""):
        """Sends a prompt or a command, and waits for the turn to end on these new words."""
        self.type(words)
        time.sleep(0.2)  # or Enter counts as part of a paste
        self.press("Enter")
        self.wait_for(answer)
        if answer:
            self.wait_until_idle()

    def wait_until_idle(self):
        wait_until(lambda: "esc to interrupt" not in self.screen)
        time.sleep(0.5)

    def jump(self, seconds):
        """As if the machine slept: timers that fell due meanwhile fire late."""
        self.clock.step(seconds)
        self.width ^= 1
        self._tmux("resize-window", "-x", self.width)  # wakes the agent's event loop

    def pause(self, seconds, patience=4):
        """Stops wherever a ping is due, until none comes within `patience` real seconds."""
        end = self.clock.now() + seconds
        while last := self.model.last:
            due = last[0] + PING_AFTER[last[1]] + 1
            if due >= end:
                break
            self.jump(due - self.clock.now())
            if not _comes_true(lambda: self.model.last != last, patience):
                break
            time.sleep(1)  # for the answer to arrive before the clock moves on
        self.jump(end - self.clock.now())


def _comes_true(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (is_true := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return is_true
