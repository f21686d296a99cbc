"""Runs the command line in a fork of a process that has imported it, which spares the start-up.

Unlike a call in the test's own process, a fork leaves no cache, signal handler or folder behind.
"""

import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import tokenmax

LIBRARIES = ["filelock", "genai_prices.data", "jinja2", "markdown_it", "rich.table", "tomlkit"]


def serves(env):
    """False where the environment would change how the interpreter starts."""
    is_special = any(name.startswith(("PYTHON", "LC_", "LD_")) for name in env)
    return sys.platform == "linux" and env.get("LANG") == "C.UTF-8" and not is_special


@cache
def _forks():
    modules = [found.name for found in pkgutil.walk_packages(tokenmax.__path__, "tokenmax.")]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*LIBRARIES, *modules])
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
