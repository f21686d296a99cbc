import pytest
from support.conversations import price_file
from support.homes import add_agents


@pytest.fixture
def machine(machine):
    """With agents of a known release, without which no lever is recommended."""
    add_agents(machine)
    return machine


@pytest.fixture
def audit(machine):
    """One agent's part of the JSON, at round prices."""

    def run(agent, *words):
        return machine.json("audit", agent, "--prices", price_file(machine), *words)["agents"][
            agent
        ]

    return run
