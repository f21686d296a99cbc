"""What the wire formats have in common."""

import json
import secrets
from collections.abc import Iterable
from typing import NamedTuple

from tokenmax.headless.script import Json


class HttpReply(NamedTuple):
    content_type: str
    body: str
    status: int = 200


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


def document(value: Json, status: int = 200) -> HttpReply:
    return HttpReply("application/json", json.dumps(value), status)


def failure(status: int, message: str) -> HttpReply:
    error = {"type": "api_error", "code": status, "message": message}
    return document({"type": "error", "error": error}, status)


def stream(events: Iterable[Json]) -> HttpReply:
    """Server-sent events, each named after its `type` if it has one."""
    frames = [
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    ]
    return HttpReply("text/event-stream", "".join(frames))


def plain_text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)
