import pytest
from hypothesis import settings
from support.machine import Machine

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def machine(tmp_path):
    """An empty home and project, with no agent and no tool on PATH."""
    return Machine(tmp_path)
