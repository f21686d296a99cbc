"""Both real releases, run without a terminal."""

import pytest
from support.agents import OPENCODES, run_agent

from tokenmax.headless.script import Fail, Say, Shell


@pytest.mark.real
@pytest.mark.parametrize("release", OPENCODES)
def test_it_runs_a_command_and_answers(machine, release):
    model, outcome = run_agent(machine, release, [Shell("echo $((6*7))"), Say("Done.")])

    assert (outcome.answer, outcome.error) == ("Done.", "")
    assert (len(model.requests), model.tool_results[0].split()[0]) == (2, "42")


@pytest.mark.real
@pytest.mark.parametrize("release", OPENCODES)
def test_a_plain_question_has_no_tools_and_a_refusal_is_its_error(machine, release):
    model, outcome = run_agent(machine, release, [Fail(400, "No credit.")], tools="none")

    assert set(model.requests[0].tools) <= {"skill"}  # release 2 always offers that
    assert "No credit." in outcome.error
