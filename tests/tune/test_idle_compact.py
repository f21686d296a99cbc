"""The real Claude Code compacts in a pause where `idle_compaction` says that it will."""

import time

import pytest
from support.agents import host_of
from support.attended import Claude, Clock, ExpiringModel
from support.waiting import wait_until

from tokenmax.headless.script import Call, Say
from tokenmax.recipes.settings import settings_of

MINUTE = 60


@pytest.mark.real
@pytest.mark.parametrize("is_set", [True, False])
def test_the_lever_brings_idle_compaction_below_the_usual_minimum(machine, is_set):
    levers = ["--set=compact-at", "--set=cache-ttl=1h", *["--set=idle-compact"] * is_set]
    machine.run("tune", "claude", *levers)
    least = settings_of("claude", host_of(machine)).idle_compaction().least_tokens
    # The minimum counts the whole context, but a conversation with few messages is left alone.
    files = (
        machine.write(machine.project / f"{n}.txt", "line of file 1\n" * 1500) for n in range(6)
    )
    reads = [Call("Read", {"file_path": str(path)}) for path in files]
    script = [reads[:3], reads[3:], Say("One."), Say("Two."), Say("<summary>Short.</summary>")]
    model = ExpiringModel(Clock(machine), script, pad=60_000)

    with model, Claude(machine, model) as claude:
        claude.ask("Hello.", "One.")
        claude.ask("Go on.", "Two.")
        context = model.turns[-1].usage.all_input
        for minutes in (52, 1, 1, 1, 1):  # it passes over a timer that fires late
            claude.jump(minutes * MINUTE)
            time.sleep(1)
        wait_until(lambda: model.turns[4:] or not is_set)

    assert (least <= context) == is_set
    assert [it.usage.cache_read >= 0.99 * context for it in model.turns[4:]] == [True] * is_set
