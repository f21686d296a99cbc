"""Makes a model of what a Claude Code history would cost on an API key today.

Published histories are mostly subscribers', whose cache lasts an hour. The copy has the same
requests and pauses, a cache of five minutes, and the newest Opus for any Opus or Fable.
"""

import json
from contextlib import suppress
from datetime import datetime

FIVE_MINUTES, NEWEST_OPUS = 300, "claude-opus-5-6"
# Other conversations keep at most this much of a first request in the cache.
MOST_SHARED = 20_000


class Meter:
    """Takes one transcript's records in order."""

    def __init__(self):
        self.sent = self.sent_before = self.shared = None
        self.expired = {}  # Tokens, by reply: each of its lines repeats the counts.

    def rebilled(self, record):
        message = record.get("message") or {}
        is_reply = record.get("type") == "assistant" and message.get("model") != "<synthetic>"
        if record.get("type") == "user" and "timestamp" in record:
            self.sent = datetime.fromisoformat(record["timestamp"]).timestamp()
        elif is_reply and message.get("usage"):
            self._rebill(message)
        return record

    def _rebill(self, message):
        usage = message["usage"]
        read = usage.get("cache_read_input_tokens", 0)
        if message["id"] not in self.expired:
            self.shared = min(read, MOST_SHARED) if self.shared is None else self.shared
            is_cold = self.sent_before and self.sent - self.sent_before > FIVE_MINUTES
            self.expired[message["id"]] = max(read - self.shared, 0) if is_cold else 0
            self.sent_before = self.sent
        expired = min(self.expired[message["id"]], read)
        written = usage.get("cache_creation_input_tokens", 0) + expired
        usage |= {
            "cache_read_input_tokens": read - expired,
            "cache_creation_input_tokens": written,
            "cache_creation": {"ephemeral_5m_input_tokens": written},
            "iterations": None,
        }
        if "opus" in message["model"] or "fable" in message["model"]:
            message["model"] = NEWEST_OPUS


def copy_rebilled(home, other):
    for path in home.glob(".claude/projects/**/*.jsonl"):
        meter, target = Meter(), other / path.relative_to(home)
        target.parent.mkdir(parents=True, exist_ok=True)
        with path.open("rb") as lines, target.open("w", encoding="utf-8") as copy:
            for line in lines:
                with suppress(json.JSONDecodeError):
                    record = meter.rebilled(json.loads(line))
                    print(json.dumps(record, separators=(",", ":")), file=copy)
