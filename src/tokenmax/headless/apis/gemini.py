"""The Gemini API, spoken by Gemini CLI."""

import json

from tokenmax.headless.apis.wire import HttpReply, document, new_id, stream
from tokenmax.headless.script import Call, Json, RawRequest, Say, Shell, Usage

PATH_ENDS: tuple[str, ...] = (":generateContent", ":streamGenerateContent")


def read(path: str, body: Json, size: int) -> RawRequest:
    answers = [
        part["functionResponse"]
        for content in body["contents"]
        for part in content.get("parts", [])
        if "functionResponse" in part
    ]
    results = {
        answer.get("id", str(position)): _result_text(answer["response"])
        for position, answer in enumerate(answers)
    }
    tools = tuple(
        function["name"]
        for group in body.get("tools", [])
        for function in group.get("functionDeclarations", [])
    )
    model = path.rpartition("/")[2].partition(":")[0]
    return RawRequest("gemini", model, body, size, tools, results)


def _result_text(response: Json) -> str:
    text = response.get("output") or response.get("error")
    return text if isinstance(text, str) else json.dumps(response)


def shell_call(request: RawRequest, step: Shell) -> Call:
    return Call("run_shell_command", {"command": step.command, **step.extra})


def reply(path: str, request: RawRequest, step: Call | Say, usage: Usage) -> HttpReply:
    part: Json
    if isinstance(step, Say):
        part = {"text": step.text}
    else:
        part = {"functionCall": {"id": new_id("call"), "name": step.name, "args": step.arguments}}
    response = {
        "candidates": [
            {"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        ],
        "modelVersion": request.model,
        "responseId": new_id("resp"),
        "usageMetadata": {
            "promptTokenCount": usage.all_input,
            "cachedContentTokenCount": usage.cache_read,
            "candidatesTokenCount": usage.output,
            "totalTokenCount": sum(usage),
        },
    }
    return stream([response]) if path.endswith(":streamGenerateContent") else document(response)
