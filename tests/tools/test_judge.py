import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.agents import AGENTS, host_of
from support.chat import ChatModel
from support.model import Fail
from support.suites import FOUND, RAW, bench, out, stored, task

from tokenmax.headless import launch
from tokenmax.headless.launch import launcher
from tokenmax.headless.script import Say, Usage
from tokenmax.tools import models
from tokenmax.tools.judge import score
from tokenmax.tools.results import Question

RIGHT, WRONG = Say("cart.py and shop.py"), Say("cart.py")


def judge(machine, url, *flags, code=0):
    words = ("--endpoint", url, "--model", "small", "--yes", *flags)
    return machine.json("tools", "judge", out(machine), *words, code=code)


def scores(card):
    return card["raw_score"], card["reduced_score"], card["delta"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("`src/Cart.py`, src/shop.py.", 1),
        ("cart.py", 0),
        ("cart.py, workshop.py", 0),
        ("cart.py, shop.py, util.py", 0),
        ("cart.py shop.py" + " and so on" * 100, 0),
        ("", 0),
    ],
)
def test_an_answer_must_name_the_whole_key_and_no_more(answer, expected):
    assert score(Question("?", ["cart.py", "shop.py"], ["util.py"], False), answer) == expected


def test_each_question_is_asked_once_from_each_text(machine):
    bench(machine, task(), task(name="second"))
    with ChatModel([RIGHT, RIGHT, RIGHT, WRONG]) as model:
        result = judge(machine, model.url)

    assert scores(result["tasks"]["find-price"]) == (1, 1, 0)
    assert scores(result["tasks"]["second"]) == (1, 0, -1)
    assert scores(result["tools"]["finder"]) == (1, 0.5, -0.5)
    assert result["tools"]["finder"]["model_calls"] == len(model.requests) == 4
    raw, reduced = (request.text for request in model.requests[:2])
    assert RAW in raw
    assert FOUND in reduced
    assert "def price" not in reduced
    assert (out(machine) / "answers/second/reduced_answer.txt").read_text() == "cart.py"


def test_nothing_is_sent_without_consent(machine):
    bench(machine)
    words = ("tools", "judge", out(machine), "--endpoint")
    with ChatModel([]) as model:
        refused = machine.run(*words, model.url, stdin="y\n", code=1)
        plan = machine.json(*words, model.url, "--dry-run", "--yes")["planned"]

    assert model.requests == []
    assert "2 questions" in refused.stdout
    assert "--yes" in refused.stderr
    assert plan["calls"] == 2


def test_the_larger_model_is_asked_only_where_allowed_and_needed(machine):
    names = ("needed", "tool-lost-it", "too-long")
    bench(machine, task(name="not-allowed"), *(task(name=name, escalate=True) for name in names))
    too_long = Fail(400, "This model's maximum context length is 10 tokens")
    script = [WRONG, WRONG, WRONG, RIGHT, RIGHT, WRONG, RIGHT, WRONG, too_long, RIGHT, RIGHT, RIGHT]
    with ChatModel(script) as model:
        result = judge(machine, model.url, "--larger-model", "large")

    assert "".join(request.model[0] for request in model.requests) == "ssssllssssll"
    tasks = result["tasks"]
    assert [name for name in tasks if tasks[name]["escalation"]] == ["needed", "too-long"]
    assert (tasks["needed"]["model"], scores(tasks["needed"])) == ("large", (1, 0, -1))
    assert result["tools"]["finder"]["escalations"] == 2
    assert [a["score"] for a in stored(machine, "judge.json")["tasks"][1]["answers"]] == [
        0,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize(
    ("script", "options", "flags", "cause"),
    [
        ([RIGHT], {}, ["--max-bytes", 1000], "--max-bytes is 1,000"),
        ([Fail(400, "the request exceeds the available context size"), RIGHT], {}, [], "HTTP 400"),
        ([RIGHT, RIGHT], {"usage": Usage(2048)}, [], "the server cut the text to 2,048 tokens"),
    ],
)
def test_a_text_that_is_too_long_is_reported_and_not_scored(machine, script, options, flags, cause):
    bench(machine, task(files={"src/long.py": "x = 1\n" * 10_000}))
    with ChatModel(script, **options) as model:
        result = judge(machine, model.url, *flags)

    card = result["tasks"]["find-price"]
    assert (card["raw_status"], scores(card)) == ("too_long", (None, 1, None))
    assert scores(result["tools"]["finder"]) == (None, None, None)
    assert cause in result["warnings"][0]
    assert len(model.requests) == len(script)


def test_a_later_error_is_partial_and_keeps_the_other_answers(machine):
    bench(machine, task(), task(name="second"))
    with ChatModel([RIGHT, RIGHT, Fail(500, "overloaded"), RIGHT]) as model:
        result = judge(machine, model.url, code=1)

    assert result["status"] == "partial"
    assert result["tasks"]["second"]["raw_status"] == "error"
    assert (result["tools"]["finder"]["pairs"], result["tools"]["finder"]["delta"]) == (1, 0)


def test_a_model_that_never_answers_stops_the_run_and_earlier_answers_stay(machine):
    bench(machine, task(), task(name="second"))
    with ChatModel([RIGHT] * 4) as model:
        judge(machine, model.url)
    before = stored(machine, "judge.json")

    with ChatModel(lambda request: Fail(404, "no such model")) as model:
        result = judge(machine, model.url, code=1)

    assert (result["errorCode"], len(model.requests)) == ("model_failed", 2)
    assert "no such model" in result["error"]
    assert stored(machine, "judge.json") == before


@pytest.fixture
def server():
    """Notes each request's path and key, and answers with `server.reply`, or its result."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.server.seen.append((self.path, self.headers["Authorization"]))
            reply = self.server.reply
            status, body = reply(asked) if callable(reply) else reply
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.seen, running.url = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def test_a_key_is_sent_only_when_named_and_is_never_shown(machine, server):
    bench(machine)
    machine.env["OPENAI_API_KEY"] = "dummy-1234"
    server.reply = 401, "wrong key dummy-1234"

    judge(machine, server.url, code=1)
    result = judge(machine, f"{server.url}/api/v1/", "--key-env", "OPENAI_API_KEY", code=1)

    assert server.seen[0] == ("/v1/chat/completions", None)
    assert server.seen[-1] == ("/api/v1/chat/completions", "Bearer dummy-1234")
    assert "dummy-1234" not in json.dumps(result)


@pytest.mark.parametrize(
    "body", ["<html>", "[]", '{"choices": []}', '{"choices": [{"message": 1}]}']
)
def test_a_reply_of_another_shape_is_an_error(server, body):
    server.reply = 200, body
    with pytest.raises(models.Unanswered, match="not a chat completion"):
        models.Endpoint(server.url, "").ask("small", "?")


def completion(content=RIGHT.text, ending="stop", **more):
    choice = {"message": {"content": content, **more}, "finish_reason": ending}
    return 200, json.dumps({"choices": [choice]})


def complaint(status, message, **more):
    return status, json.dumps({"error": {"message": message, **more}})


def test_a_reasoning_model_gets_only_the_settings_that_it_takes(machine, server):
    def reply(asked):
        if "max_tokens" in asked:
            return complaint(
                400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."
            )
        if "temperature" in asked:
            return complaint(400, "Unsupported value: 'temperature' does not support 0.")
        return completion() if "max_completion_tokens" in asked else complaint(400, "No limit.")

    bench(machine)
    server.reply = reply

    assert scores(judge(machine, server.url)["tools"]["finder"]) == (1, 1, 0)
    assert len(server.seen) == 4  # it is told once of each


def test_a_busy_server_is_asked_again(server):
    replies = iter([complaint(429, "Slow down."), complaint(503, "Loading."), completion()])
    server.reply = lambda asked: next(replies)

    assert models.Endpoint(server.url, "").ask("small", "?") == RIGHT.text


@pytest.mark.parametrize(
    ("reply", "tries"),
    [
        (complaint(429, "Slow down."), 5),
        (complaint(429, "Check your plan.", code="insufficient_quota"), 1),
        (complaint(429, "Request too large for this model."), 1),
        (complaint(400, "'temperature' is not supported."), 2),
    ],
)
def test_the_tries_end(server, reply, tries):
    server.reply = reply
    with pytest.raises(models.Unanswered, match=f"HTTP {reply[0]}"):
        models.Endpoint(server.url, "").ask("small", "?")

    assert len(server.seen) == tries


@pytest.mark.parametrize(
    "reply",
    [
        completion(None, refusal="I cannot help with that."),
        completion("", "content_filter"),
        completion("cart.py and", "length"),
    ],
)
def test_a_refusal_or_a_cut_off_reply_does_not_count_against_the_tool(machine, server, reply):
    bench(machine, task(), task(name="second"), task(name="third"))
    replies = iter([reply, reply, completion(), reply, completion(), completion()])
    server.reply = lambda asked: next(replies)

    result = judge(machine, server.url, code=1)

    assert scores(result["tasks"]["second"]) == (1, None, None)
    assert (result["tools"]["finder"]["pairs"], result["tools"]["finder"]["delta"]) == (1, 0)


def test_wrong_calls_name_the_way_out(machine):
    def failure(*words, code=1):
        result = machine.json("tools", "judge", out(machine), "--dry-run", *words, code=code)
        return result["error"] + result["recoveryHint"]

    assert "--agent or --endpoint" in failure(code=2)
    assert "http or https" in failure("--endpoint", "localhost:8080")
    assert "not on PATH" in failure("--agent", "codex")
    machine.add_script("claude", "exit 1")
    assert "tools bench --out" in failure("--agent", "claude")
    bench(machine, task(question=None))
    assert "no measured task with a question" in failure("--agent", "claude")


def test_an_agent_needs_its_key_to_send_but_not_for_a_dry_run(machine):
    bench(machine)
    machine.add_script("claude", "exit 1")
    words = ("tools", "judge", out(machine), "--agent", "claude")

    assert machine.json(*words, "--dry-run")["planned"]["calls"] == 2
    assert machine.json(*words, "--yes", code=1)["errorCode"] == "no_credentials"


@pytest.mark.real
def test_the_real_claude_judges_from_the_command_line(machine):
    machine.add_real("claude")
    bench(machine)
    before = machine.snapshot(state=True)
    with ChatModel([RIGHT, WRONG]) as model:
        machine.env |= {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": model.url}
        result = machine.json("tools", "judge", out(machine), "--agent", "claude", "--yes")

    assert scores(result["tools"]["finder"]) == (1, 0, -1)
    assert [request.tools for request in model.requests] == [(), ()]
    assert "haiku" in model.requests[0].model
    assert machine.snapshot(state=True) == before


@pytest.mark.real
@pytest.mark.parametrize("agent", AGENTS)
def test_a_real_agent_sends_the_whole_text_and_no_file_that_it_names(machine, agent, monkeypatch):
    machine.add_real(agent)
    notes = machine.write("notes.txt", "not part of the task")
    prompt = f"Text:\n    @property\n# see @{notes}\n" + "x = 1\n" * 50_000 + "Question?"
    with ChatModel([Say("42")]) as model:
        scripted = partial(launch.run, model_url=model.url)
        monkeypatch.setattr(launch, "run", lambda host, job, model_url: scripted(host, job))
        through = models.Agent(host_of(machine), agent)
        assert through.ask(launcher(agent).SMALL_MODEL, prompt) == "42"

    assert prompt in model.requests[-1].text
    assert "not part of the task" not in model.requests[-1].text


def test_a_key_that_the_agent_would_not_use_is_refused(machine):
    words = ("tools", "judge", "out", "--agent", "claude", "--key-env", "OTHER_ACCOUNT", "--yes")
    assert "--key-env is for --endpoint" in machine.run(*words, code=2).stderr
