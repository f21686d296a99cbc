"""OpenAI Responses, spoken by Codex."""

import json
from collections.abc import Iterator

from tokenmax.headless.apis.wire import HttpReply, document, new_id, plain_text, stream
from tokenmax.headless.script import Call, Json, RawRequest, Say, Shell, Usage

PATH_ENDS: tuple[str, ...] = ("/responses",)
# Codex hands back partial output after this long; it is the most that it accepts.
LONGEST_WAIT_MS = 30_000


def read(path: str, body: Json, size: int) -> RawRequest:
    items = body["input"]
    results = {
        item["call_id"]: plain_text(item["output"])
        for item in items
        if item.get("type") in ("function_call_output", "custom_tool_call_output")
    }
    # Newer models get their tools as an input item.
    tools = tuple(name for holder in (body, *items) for name in _tool_names(holder))
    return RawRequest("responses", body["model"], body, size, tools, results)


def _tool_names(holder: Json) -> Iterator[str]:
    for tool in holder.get("tools") or []:
        if tool["type"] == "namespace":
            yield from _tool_names(tool)
        else:
            yield tool.get("name", tool["type"])


def shell_call(request: RawRequest, step: Shell) -> Call:
    arguments = {"cmd": step.command, "yield_time_ms": LONGEST_WAIT_MS, **step.extra}
    if "exec_command" in request.tools:
        return Call("exec_command", arguments)
    # Newer models reach the shell only through JavaScript.
    return Call("exec", f"text((await tools.exec_command({json.dumps(arguments)})).output)")


def reply(path: str, request: RawRequest, step: Call | Say, usage: Usage) -> HttpReply:
    item = _output_item(step)
    response = {
        "id": new_id("resp"),
        "model": request.model,
        "status": "completed",
        "output": [item],
        "usage": {
            "input_tokens": usage.all_input,
            "input_tokens_details": {
                "cached_tokens": usage.cache_read,
                "cache_write_tokens": usage.cache_write,
            },
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sum(usage),
        },
    }
    if not request.body.get("stream"):
        return document(response)
    created = {"id": response["id"], "model": request.model, "created_at": 0}
    text: list[Json] = []
    if isinstance(step, Say):
        text = [
            {
                "type": "response.output_item.added",
                "output_index": 0,
                "item": item | {"content": []},
            },
            {"type": "response.output_text.delta", "item_id": item["id"], "delta": step.text},
        ]
    return stream(
        [
            {"type": "response.created", "response": created},
            *text,
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": response},
        ]
    )


def _output_item(step: Call | Say) -> Json:
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text}]
        return {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}
    call = {"id": new_id("fc"), "call_id": new_id("call"), "name": step.name, "status": "completed"}
    if isinstance(step.arguments, str):
        return {"type": "custom_tool_call", **call, "input": step.arguments}
    return {"type": "function_call", **call, "arguments": json.dumps(step.arguments)}
