"""Fixtures that a folder's conftest.py, or one file, opts into."""

import pytest

from support.homes import add_agents, add_tools


@pytest.fixture
def machine(machine):
    """With stand-ins for the three agents, rtk and rg."""
    add_agents(machine)
    add_tools(machine, "rtk", "rg")
    return machine
