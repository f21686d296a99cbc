import pytest
from support.homes import add_agents


@pytest.fixture
def machine(machine):
    add_agents(machine)
    return machine
