"""Run the tests: make .venv, install the project into it, and pass any arguments on to pytest.

Those marked `real` take most of the time, so they run only with --all, or if -m chooses them.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
INSTALLED = VENV / "installed-from.sha256"
# Where .ci/run puts the real agents and tools.
PROGRAMS = ROOT / ".agents-for-tests" / "bin"


def succeeds(*argv: object) -> bool:
    try:
        return subprocess.run(list(map(str, argv)), capture_output=True).returncode == 0
    except OSError:
        return False


def add_pip() -> None:
    if not (
        succeeds(PYTHON, "-m", "pip", "--version")
        or succeeds(PYTHON, "-m", "ensurepip")
        # Debian and Ubuntu keep ensurepip in a package of its own.
        or succeeds(sys.executable, "-m", "pip", "--python", PYTHON, "install", "pip")
    ):
        sys.exit(
            f"error: {sys.executable} has neither ensurepip nor pip.\n"
            "hint: Install your system's python3-venv package, then run this again."
        )


def prepare_venv() -> None:
    """Does nothing while pyproject.toml and the checkout's place are those of the last install."""
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not succeeds(PYTHON, "-c", "import tomllib"):
        subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", VENV], check=True)
    if INSTALLED.exists() and INSTALLED.read_text() == wanted:
        return
    print(f"Installing tokenmax and its test tools into {VENV}", flush=True)
    add_pip()
    install = ["install", "--quiet", "--disable-pip-version-check", "--editable", ".[dev]"]
    subprocess.run([PYTHON, "-m", "pip", *install], cwd=ROOT, check=True)
    INSTALLED.write_text(wanted)


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"error: The tests need Python 3.11 or newer; this is {sys.version.split()[0]}.")
    try:
        prepare_venv()
    except subprocess.CalledProcessError:
        sys.exit(f"error: Could not set up {VENV}. The cause is shown above.")
    env = dict(os.environ)
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # or each worker would compile every test anew
    if PROGRAMS.is_dir():
        env["PATH"] = os.pathsep.join([str(PROGRAMS), env.get("PATH", os.defpath)])
    # One worker more than cores, because tests also wait for disks, agents and time limits.
    parallel = [f"--numprocesses={min((os.cpu_count() or 1) + 1, 8)}", "--dist=worksteal"]
    words = [word for word in sys.argv[1:] if word != "--all"]
    if not {"--all", "-m", "--version"} & set(sys.argv[1:]):
        print("Without the tests that need real programs. --all adds them.", flush=True)
        words = ["-m", "not real", *words]
    return subprocess.call([PYTHON, "-m", "pytest", *parallel, *words], cwd=ROOT, env=env)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
