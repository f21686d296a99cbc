import signal

import pytest
from hypothesis import settings
from support.machine import Machine

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def machine(tmp_path):
    """An empty home and project, with no agent and no tool on PATH."""
    return Machine(tmp_path)
