"""Each request counts once, whatever the agent did to its files."""

import json
import os
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import transcripts as make
from support.transcripts import DAY, INSTALLED, Turn, copy_recorded, counted, requests_in, summed

from tokenmax.history.locate import Search
from tokenmax.history.readers import read_source

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ONLY_COUNTS = 999
FIRST, SECOND, THIRD = (Turn(INSTALLED + n, input=100 * n, output=n) for n in (1, 2, 3))


def inputs(home, agent):
    return [request.input for request in requests_in(home, agent)]


def replayed(turns):
    return [turn._replace(time=turn.time + DAY) for turn in turns]


def test_the_real_agents_transcripts_give_the_ledgers_totals(machine):
    truth = copy_recorded(machine.home)

    agents = machine.json("bench")["agents"]

    assert {agent: counted(agents[agent]) for agent in truth} == {
        agent: summed(requests) for agent, requests in truth.items()
    }
    assert [agents[agent]["turns"] for agent in truth] == [11, 18, 12]
    assert [agents[agent]["sessions"] for agent in truth] == [4, 5, 4]


@pytest.mark.parametrize(("by", "field"), [("model", "model"), ("project", "cwd")])
def test_each_request_goes_to_its_true_model_and_project(machine, by, field):
    truth = copy_recorded(machine.home)

    agents = machine.json("bench", "--by", by)["agents"]

    for agent, requests in truth.items():
        names = {request[field] for request in requests}
        assert {row[by]: counted(row) for row in agents[agent]["breakdown"]} == {
            name: summed([each for each in requests if each[field] == name]) for name in names
        }


def test_the_agents_own_variables_move_the_search(machine):
    truth = copy_recorded(machine.project)
    machine.env |= {
        "CLAUDE_CONFIG_DIR": str(machine.project / ".claude"),
        "CODEX_HOME": str(machine.project / ".codex"),
        "GEMINI_CLI_HOME": str(machine.project),
    }

    agents = machine.json("bench")["agents"]

    assert all(counted(agents[agent]) == summed(truth[agent]) for agent in truth)


def test_claude_counts_a_message_at_its_largest_output_even_without_a_request_id(tmp_path):
    partial, full = (make.claude_reply(FIRST._replace(output=n), "a") for n in (1, 80))
    del full["requestId"]
    make.write(tmp_path / ".claude/projects/p/a.jsonl", [partial])
    make.write(tmp_path / ".claude/projects/p/b.jsonl", [partial, full, partial])

    assert [request.output for request in requests_in(tmp_path, "claude")] == [80]


def test_claude_counts_a_compaction_under_the_model_that_it_was_sent_to(tmp_path):
    common = {"type": "attachment", "timestamp": make.iso(INSTALLED), "sessionId": "s"}
    came = {"requestId": "req_1", "usage": {"input_tokens": 70, "output_tokens": 7}}
    make.write(
        tmp_path / ".claude/projects/p/s/subagents/model-calls/calls.jsonl.record",
        [common | {"attachment": part} for part in ({"sent": {"model": "opus"}}, {"came": came})],
    )

    (request,) = requests_in(tmp_path, "claude")

    assert (request.model, request.session, request.input, request.output) == ("opus", "s", 70, 7)


def test_codex_rollouts_without_usage_records_give_the_same_totals(machine):
    truth = copy_recorded(machine.home, "codex")
    for path in machine.home.rglob("*.jsonl"):
        lines = map(json.loads, path.read_bytes().splitlines())
        make.write(path, [line for line in lines if line["type"] != "token_usage_record"])

    assert counted(machine.json("bench")["agents"]["codex"]) == summed(truth["codex"])


def test_an_old_codex_fork_of_a_fork_adds_only_its_own_turns(tmp_path):
    old = {"recorded_from": ONLY_COUNTS}
    make.codex_session(tmp_path, [FIRST], thread="z", **old)
    make.codex_session(tmp_path, replayed([FIRST, SECOND]), thread="y", forked_from_id="z", **old)
    turns = replayed(replayed([FIRST, SECOND, THIRD]))
    make.codex_session(tmp_path, turns, thread="x", forked_from_id="y", **old)

    requests = requests_in(tmp_path, "codex")

    assert [(each.session, each.time) for each in requests] == [
        ("z", FIRST.time),
        ("y", SECOND.time + DAY),
        ("x", THIRD.time + 2 * DAY),
    ]


def test_old_codex_threads_that_happen_to_match_both_count(tmp_path):
    old = {"recorded_from": ONLY_COUNTS}
    make.codex_session(tmp_path, [FIRST], **old)
    make.codex_session(tmp_path, [FIRST], thread="parent", **old)
    for _ in range(2):
        make.codex_session(tmp_path, replayed([FIRST, SECOND]), forked_from_id="parent", **old)

    assert inputs(tmp_path, "codex") == [100, 100, 200, 200]


def test_two_old_forks_of_a_deleted_thread_share_its_history(tmp_path):
    for turn in (SECOND, THIRD):
        make.codex_session(tmp_path, [FIRST, turn], forked_from_id="x", recorded_from=ONLY_COUNTS)

    assert inputs(tmp_path, "codex") == [100, 200, 300]


def test_a_codex_fork_with_no_request_of_its_own_adds_nothing(tmp_path):
    make.codex_session(tmp_path, [FIRST], thread="parent")
    make.codex_session(tmp_path, [FIRST], forked_from_id="parent", recorded_from=ONLY_COUNTS)

    assert inputs(tmp_path, "codex") == [100]


def test_an_old_codex_thread_resumed_by_a_new_release_keeps_both_parts(tmp_path):
    make.codex_session(tmp_path, [FIRST, SECOND, THIRD], recorded_from=2)

    assert inputs(tmp_path, "codex") == [100, 200, 300]


def test_codex_counts_with_only_running_totals_are_taken_apart(tmp_path):
    totals = [make.codex_usage(turns) for turns in ([FIRST], [FIRST], [FIRST, SECOND])]
    lines = [
        make.codex_line(INSTALLED, "event_msg", type="token_count", info=info)
        for info in (None, *({"total_token_usage": total} for total in totals))
    ]
    make.write(tmp_path / ".codex/sessions/rollout-a.jsonl", lines)

    assert inputs(tmp_path, "codex") == [100, 200]


def test_compressed_rollouts_are_read_unless_the_plain_one_is_there(machine):
    only_packed, both = (make.codex_session(machine.home, [turn]) for turn in (FIRST, SECOND))
    only_packed.with_suffix(".jsonl.zst").write_bytes(zstd.compress(only_packed.read_bytes()))
    only_packed.unlink()
    both.with_suffix(".jsonl.zst").write_bytes(b"half written")
    assert machine.json("bench")["skipped"]["files"] == 0
    assert inputs(machine.home, "codex") == [100, 200]

    both.unlink()

    assert machine.json("bench")["skipped"]["files"] == 1


@pytest.mark.parametrize("detail", ["requests", "events"])
def test_a_compressed_rollout_that_was_cut_off_keeps_its_start(tmp_path, detail):
    turns = [FIRST._replace(time=FIRST.time + n, result=os.urandom(9000).hex()) for n in range(30)]
    path = make.codex_session(tmp_path, turns)
    packed = zstd.compress(path.read_bytes())
    path.with_suffix(".jsonl.zst").write_bytes(packed[: len(packed) * 2 // 3])
    path.unlink()

    (source,) = Search("codex", make.host_at(tmp_path)).sources
    reading = read_source(source, detail)

    assert reading.failure
    assert 10 < len(reading.requests) < 30


def test_a_gemini_message_written_again_in_another_shape_keeps_its_results(tmp_path):
    path = make.gemini_session(tmp_path, [FIRST._replace(result="x" * 5000), SECOND])
    (source,) = Search("gemini", make.host_at(tmp_path)).sources
    (before,) = read_source(source, "events").threads
    header, prompt, first, *rest = map(json.loads, path.read_bytes().splitlines())
    make.write(path, [header, prompt, first, first, first | {"toolCalls": 7}, *rest])

    assert read_source(source, "events").threads == [before]
    assert before.requests[1].characters >= 5000


def test_a_gemini_chat_in_both_formats_counts_once_and_a_rewind_changes_nothing(tmp_path):
    path = make.gemini_session(tmp_path, [FIRST, SECOND])
    header, *messages = map(json.loads, path.read_bytes().splitlines())
    path.with_suffix(".json").write_text(json.dumps(header | {"messages": messages[:1]}, indent=2))
    make.write(path, [header, *messages, {"$rewindTo": messages[0]["id"]}])

    assert inputs(tmp_path, "gemini") == [100, 200]


def test_gemini_tokens_that_follow_long_tool_calls_are_found(tmp_path):
    path = make.gemini_session(tmp_path, [FIRST._replace(result="x" * 5000)])
    header, _, message = map(json.loads, path.read_bytes().splitlines())
    message["tokens"] = message.pop("tokens")
    make.write(path, [header, message])

    assert inputs(tmp_path, "gemini") == [100]


def test_linked_folders_are_followed_and_a_loop_ends(machine):
    make.claude_session(machine.project, [FIRST])
    (machine.home / ".claude/projects").mkdir(parents=True)
    (machine.home / ".claude/projects/moved").symlink_to(machine.project / ".claude/projects")
    (machine.project / ".claude/projects/loop").symlink_to(machine.home / ".claude/projects")

    assert inputs(machine.home, "claude") == [100]


LOOKALIKES = ['"usage":{"input_tokens":5}', '"message":{"role":"user"', ',"toolCalls":[', "}\n"]
TURNS = st.builds(
    Turn,
    time=st.integers(0, 10**6).map(lambda seconds: INSTALLED + seconds),
    input=st.integers(1, 10**6),
    cache_read=st.integers(0, 10**6),
    output=st.integers(0, 10**5),
    result=st.builds(str.__mul__, st.sampled_from(LOOKALIKES) | st.text(), st.integers(1, 300)),
)


@pytest.mark.parametrize("agent", make.SESSION_WRITERS)
@settings(max_examples=30)
@given(turns=st.lists(TURNS, min_size=1, max_size=6), copies=st.integers(0, 2))
def test_any_turns_come_back_once_from_any_number_of_copies(tmp_path_factory, agent, turns, copies):
    home = tmp_path_factory.mktemp("home")
    path = make.SESSION_WRITERS[agent](home, turns)
    for copy in range(copies):
        path.with_name(f"{copy}.jsonl").write_bytes(path.read_bytes())

    requests = requests_in(home, agent)

    found = [(each.time, each.input, each.cache_read, each.output) for each in requests]
    assert sorted(found) == sorted(turn[:4] for turn in turns)


def test_claude_counts_a_tool_call_whose_arguments_look_like_a_user_line(machine):
    reply = make.claude_reply(Turn(INSTALLED, input=7), "a")
    arguments = {"message": {"role": "user", "text": "long " * 1000}}
    reply["message"]["content"] = [{"type": "tool_use", "name": "send", "input": arguments}]
    make.write(machine.home / ".claude/projects/shop/s.jsonl", [reply])

    assert machine.json("bench")["agents"]["claude"]["totals"]["input"] == 7
