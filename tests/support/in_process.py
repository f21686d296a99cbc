"""Runs the command line in the test's own process, which spares the start-up.

Each run gets its own streams, folder and environment, and remembers nothing of an earlier one.
"""

import gc
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, chdir, contextmanager
from functools import cache
from importlib import import_module
from unittest import mock

import tokenmax
from tokenmax.__main__ import main

# Slow to fill, and made from nothing but the package's own files.
KEPT_CACHES = {"recipe", "levers_of", "known_tools", "built_in", "code_checksum", "_parser"}


def serves(env):
    """False where the environment would change how the interpreter starts, and in a thread."""
    names = env.keys() - {"PYTHONDONTWRITEBYTECODE"}
    return (
        sys.platform != "win32"
        and env.get("LANG") == "C.UTF-8"
        and not any(name.startswith(("PYTHON", "LC_", "LD_")) for name in names)
        and threading.current_thread() is threading.main_thread()
    )


@cache
def memories():
    """What empties each of the package's caches, and each global that starts out empty."""
    found = {}
    for module in pkgutil.walk_packages(tokenmax.__path__, "tokenmax."):
        for it in vars(import_module(module.name)).values():
            if hasattr(it, "cache_clear") and it.__name__ not in KEPT_CACHES:
                found[id(it)] = it.cache_clear
            elif type(it) in (dict, list, set) and not it:
                found[id(it)] = it.clear
    return list(found.values())


def _forget():
    for clear in memories():
        clear()
    time.tzset()
    gc.enable()
    gc.collect(1)  # closes what the end of a process would


@contextmanager
def _stream(number, file):
    name, original = ("stdin", "stdout", "stderr")[number], os.dup(number)
    errors = "backslashreplace" if number == 2 else "surrogateescape"
    os.dup2(file.fileno(), number)
    try:
        with (
            open(number, "rww"[number], encoding="utf-8", errors=errors, closefd=False) as stream,
            mock.patch.object(sys, name, stream),
        ):
            yield
    finally:
        os.dup2(original, number)
        os.close(original)


def _scratch_file():
    return tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace")


def _text(file):
    file.seek(0)
    return file.read()


class Overdue(BaseException):
    """Not an Exception, which a hook would swallow."""


def _give_up(*_):
    raise Overdue


def run(words, cwd, env, stdin, timeout):
    with ExitStack() as outer:
        files = [outer.enter_context(_scratch_file()) for _ in range(3)]
        files[0].write(stdin)
        files[0].seek(0)
        outer.callback(_forget)
        with ExitStack() as stack:
            for change in (
                *(_stream(number, file) for number, file in enumerate(files)),
                chdir(cwd),
                mock.patch.dict(os.environ, env, clear=True),
                mock.patch.object(sys, "argv", ["tokenmax", *words]),
                mock.patch.object(tempfile, "tempdir", None),
                mock.patch.object(gc, "freeze", lambda: None),
                mock.patch.object(os, "fsync", os.fstat),  # only a power cut could tell
            ):
                stack.enter_context(change)
            _forget()
            signal.signal(signal.SIGALRM, _give_up)
            signal.alarm(timeout)
            stack.callback(signal.alarm, 0)
            try:
                code = main()
            except SystemExit as end:
                code = end.code
        return subprocess.CompletedProcess(words, code or 0, *map(_text, files[1:]))
