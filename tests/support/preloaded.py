"""Runs the command line in a fork of a process that has imported it, which spares the start-up.

Unlike a call in the test's own process, a fork leaves no cache, signal handler or folder behind.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

TESTS = Path(__file__).parents[1]


def serves(env):
    """False where the environment would change how the interpreter starts."""
    names = env.keys() - {"PYTHONDONTWRITEBYTECODE"}
    is_special = any(name.startswith(("PYTHON", "LC_", "LD_")) for name in names)
    return sys.platform == "linux" and env.get("LANG") == "C.UTF-8" and not is_special


@cache
def _forks():
    from multiprocessing import forkserver
    from unittest import mock

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["support.warm"])
    # Before Python 3.12.8 the server does not get our sys.path.
    with mock.patch.dict(os.environ, PYTHONPATH=str(TESTS)):
        forkserver.ensure_running()
    return context


def _become_tokenmax(words, cwd, env, folder):
    from tokenmax.__main__ import main

    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(folder / name, os.O_RDWR), number)
        mode, errors = "rww"[number], "backslashreplace" if number == 2 else "surrogateescape"
        stream = open(number, mode, encoding="utf-8", errors=errors, closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.dont_write_bytecode |= "PYTHONDONTWRITEBYTECODE" in env
    tempfile.tempdir = None
    multiprocessing.set_start_method(None, force=True)
    sys.argv = ["tokenmax", *words]
    main()


def run(words, cwd, env, stdin, timeout):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for stream, text in (("stdin", stdin), ("stdout", ""), ("stderr", "")):
            (folder / stream).write_text(text, "utf-8", "replace")
        process = _forks().Process(target=_become_tokenmax, args=(words, cwd, env, folder))
        process.start()
        process.join(timeout)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(words, timeout)
        printed = ((folder / it).read_text("utf-8", "replace") for it in ("stdout", "stderr"))
        return subprocess.CompletedProcess(words, process.exitcode, *printed)
