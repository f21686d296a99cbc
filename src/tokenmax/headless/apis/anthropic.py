"""Anthropic Messages, spoken by Claude Code and OpenCode."""

import json

from tokenmax.headless.apis.wire import HttpReply, document, new_id, plain_text, stream
from tokenmax.headless.script import Call, Json, RawRequest, Say, Shell, Usage

PATH_ENDS: tuple[str, ...] = ("/messages",)


def read(path: str, body: Json, size: int) -> RawRequest:
    results = {
        block["tool_use_id"]: plain_text(block.get("content", ""))
        for message in body["messages"]
        if isinstance(message["content"], list)
        for block in message["content"]
        if block["type"] == "tool_result"
    }
    tools = tuple(tool.get("name", "") for tool in body.get("tools", []))
    return RawRequest("anthropic", body["model"], body, size, tools, results)


def shell_call(request: RawRequest, step: Shell) -> Call:
    return Call("Bash", {"command": step.command, **step.extra})


def reply(path: str, request: RawRequest, step: Call | Say, usage: Usage) -> HttpReply:
    block: Json
    if isinstance(step, Say):
        block, stop_reason = {"type": "text", "text": step.text}, "end_turn"
        opening, delta = block | {"text": ""}, {"type": "text_delta", "text": step.text}
    else:
        opening = {"type": "tool_use", "id": new_id("toolu"), "name": step.name, "input": {}}
        block, stop_reason = opening | {"input": step.arguments}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    counters = {
        "input_tokens": usage.input,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
        "output_tokens": usage.output,
    }
    message = {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "usage": counters,
    }
    ending = {"stop_reason": stop_reason, "stop_sequence": None}
    if not request.body.get("stream"):
        return document({**message, "content": [block], **ending})
    return stream(
        [
            {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
            {"type": "content_block_start", "index": 0, "content_block": opening},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": counters},
            {"type": "message_stop"},
        ]
    )
