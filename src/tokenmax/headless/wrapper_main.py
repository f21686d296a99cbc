"""wrapper_main.py LOG NAME PROGRAM ARGUMENT...: run PROGRAM as it is, and log the call.

An empty PROGRAM means that the tool is blocked. This runs under `python -I -S` for every call of
a wrapped tool, so it imports only the standard library.
"""

import json
import os
import signal
import subprocess
import sys
import time

NOT_FOUND = 127


def call(name: str, program: str, arguments: list[str]) -> int:
    if not program:
        print(f"{name}: blocked for this task", file=sys.stderr)
        return NOT_FOUND
    try:
        # Descriptors stay open for the shell's `<(command)`.
        child = subprocess.Popen([program, *arguments], close_fds=False)
    except OSError as error:
        print(f"{name}: {error.strerror}", file=sys.stderr)
        return NOT_FOUND
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: child.send_signal(received))
    return child.wait()


def main(log: str, name: str, program: str, *arguments: str) -> int:
    started = time.time()
    exit_code = call(name, program, list(arguments))
    entry = {
        "format": 1,
        "tool": name,
        "args": [os.fsencode(word).decode("utf-8", "replace") for word in arguments],
        "exit_code": exit_code,
        "started_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(started)),
        "seconds": round(time.time() - started, 4),
        "blocked": not program,
    }
    # One unbuffered append, so that calls side by side do not interleave.
    with open(log, "ab", buffering=0) as file:
        file.write(json.dumps(entry).encode() + b"\n")
    if exit_code < 0 and sys.platform != "win32":
        if -exit_code != signal.SIGKILL:
            signal.signal(-exit_code, signal.SIG_DFL)
        os.kill(os.getpid(), -exit_code)
    return exit_code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
