import pytest


@pytest.fixture
def release(machine):
    """Puts a stand-in for that release of OpenCode on PATH."""

    def put(major):
        machine.add_script("opencode", {1: "echo 1.19.5", 2: "echo opencode v2.2.5"}[major])

    put(2)
    return put
