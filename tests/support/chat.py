"""OpenAI chat completions, spoken by most local model servers."""

import json
import sys

from support.model import ScriptedModel
from tokenmax.headless.apis.wire import HttpReply, document, new_id, plain_text, stream
from tokenmax.headless.script import Call, Json, RawRequest, Say, Shell, Usage

PATH_ENDS: tuple[str, ...] = ("/chat/completions",)


class ChatModel(ScriptedModel):
    """Also stands in for the server of `tools judge --endpoint`."""

    apis = (*ScriptedModel.apis, sys.modules[__name__])


def read(path: str, body: Json, size: int) -> RawRequest:
    results = {
        message["tool_call_id"]: plain_text(message["content"])
        for message in body["messages"]
        if message["role"] == "tool"
    }
    tools = tuple(tool["function"]["name"] for tool in body.get("tools", []))
    return RawRequest("chat", body["model"], body, size, tools, results)


def shell_call(request: RawRequest, step: Shell) -> Call:
    return Call("shell", {"command": step.command, **step.extra})


def reply(path: str, request: RawRequest, step: Call | Say, usage: Usage) -> HttpReply:
    message: Json
    if isinstance(step, Say):
        message, finish_reason = {"role": "assistant", "content": step.text}, "stop"
    else:
        function = {"name": step.name, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        message, finish_reason = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    completion = {
        "id": new_id("chatcmpl"),
        "model": request.model,
        "usage": {
            "prompt_tokens": usage.all_input,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read},
            "completion_tokens": usage.output,
            "total_tokens": sum(usage),
        },
    }
    choice = {"index": 0, "finish_reason": finish_reason}
    if request.body.get("stream"):
        chunk = {**completion, "choices": [{**choice, "delta": message}]}
        events = stream([chunk])
        return events._replace(body=events.body + "data: [DONE]\n\n")
    return document({**completion, "choices": [{**choice, "message": message}]})
