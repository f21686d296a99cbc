import compileall
import gc
import signal

import pytest
import support.machine
from hypothesis import settings
from support import in_process
from support.machine import Machine

import tokenmax

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A background job ignores Ctrl-C, and nohup a hang-up. So would the programs that the tests stop.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
# Or the collector would walk pytest's and Hypothesis's objects again and again.
gc.set_threshold(100_000)


def pytest_configure(config):
    config.addinivalue_line("markers", "real: needs a real agent, tool or package index")
    # Or a process on a full disk would leave half a .pyc, which breaks every later one.
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(tokenmax.__path__[0], quiet=1)
    in_process.memories()  # before any test has filled one


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    support.machine.is_marked_real = item.get_closest_marker("real") is not None


@pytest.fixture
def machine(tmp_path):
    """An empty home and project, with no agent and no tool on PATH."""
    return Machine(tmp_path)
