import json
from http.client import HTTPConnection

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.chat import ChatModel
from support.model import Fail

from tokenmax.headless.script import Call, Say, Shell, Usage

CHAT = "/v1/chat/completions"
QUESTION = {"model": "small", "messages": [{"role": "user", "content": "Größe?"}]}
TOOLS = {"tools": [{"type": "function", "function": {"name": "shell"}}]}
PATHS = [CHAT, "/v1/messages", "/v1/responses", "/v1beta/models/m:generateContent"]


def post(model, path, body):
    connection = HTTPConnection(model.url.removeprefix("http://"))
    try:
        connection.request("POST", path, body if isinstance(body, bytes) else json.dumps(body))
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def test_chat_completion_answers_and_is_entered_in_the_ledger():
    raw = json.dumps(QUESTION, ensure_ascii=False).encode()
    with ChatModel([Say("42")]) as model:
        reply = json.loads(post(model, CHAT, raw)[1])

    assert reply["choices"][0]["message"]["content"] == "42"
    assert [request.size for request in model.requests] == [len(raw)]
    assert reply["usage"]["prompt_tokens"] == model.usage.input == len(raw) // 4
    assert "Größe?" in model.requests[0].text


def test_chat_completion_streams():
    with ChatModel(lambda request: Say(request.model)) as model:
        chunk, end = post(model, CHAT, QUESTION | {"stream": True})[1].strip().split("\n\n")

    assert json.loads(chunk.removeprefix("data: "))["choices"][0]["delta"]["content"] == "small"
    assert end == "data: [DONE]"


def test_a_request_without_tools_does_not_use_up_a_tool_call():
    with ChatModel([Shell("ls"), Call("read", {"path": "a"})]) as model:
        for body in (QUESTION, QUESTION | TOOLS, QUESTION | TOOLS, QUESTION | TOOLS):
            post(model, CHAT, body)

    steps = [exchange.step for exchange in model.ledger]
    assert steps == [Say("Done."), Shell("ls"), Call("read", {"path": "a"}), Say("Done.")]


def test_a_tool_result_counts_once_though_the_history_repeats_it():
    first, second = ({"role": "tool", "tool_call_id": name, "content": "same"} for name in "ab")
    with ChatModel() as model:
        for messages in ([first], [first, second], [first, second]):
            post(model, CHAT, {"model": "small", "messages": messages})

    assert model.tool_results == ["same", "same"]


def test_cache_writes_are_fresh_input_where_the_api_has_no_field_for_them():
    with ChatModel(usage=Usage(1, 20, 300, 4)) as model:
        reply = json.loads(post(model, CHAT, QUESTION)[1])

    assert model.usage == Usage(301, 20, 0, 4)
    assert reply["usage"]["prompt_tokens"] == 321


def test_a_scripted_failure_is_not_billed():
    with ChatModel([Fail(429, "Slow down.")]) as model:
        status, body = post(model, CHAT, QUESTION)

    assert (status, json.loads(body)["error"]["message"]) == (429, "Slow down.")
    assert model.usage == Usage()


@pytest.mark.parametrize(("path", "status"), [("/v1/files", 404), *((p, 400) for p in PATHS)])
def test_what_is_not_a_model_request_is_refused(path, status):
    with ChatModel() as model:
        assert post(model, path, b"{not json")[0] == status

    assert model.ledger == []


KEYS = st.sampled_from(["model", "messages", "input", "contents", "tools", "content", "type"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.sampled_from(PATHS), VALUES)
def test_any_json_gets_an_answer_or_a_refusal(path, body):
    assert ChatModel().answer(path, json.dumps(body).encode()).status in (200, 400)
