"""Which config files count in a folder, and what a hook takes from them."""

import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tokenmax.config import find_project, never_trimmed

USER = ".tokenmax/config.toml"


def test_both_files_name_commands_from_any_subfolder(machine):
    machine.write(USER, '\ufeff[trim]\r\nnever = [" make  plan ", ""]\r\n')
    machine.write(machine.project / "tokenmax.toml", 'typo = 1\ntrim.never = ["terraform plan"]')

    assert never_trimmed(machine.project / "a/b", machine.home) == ["make plan", "terraform plan"]
    assert never_trimmed(machine.folder, machine.home) == ["make plan"]


@given(
    st.binary()
    | st.sampled_from(
        [b"trim = 1", b"trim.never = 'a'", b"trim.never = [1]", b"format=2\ntrim.never=['a']"]
    )
    | st.just(b"a=" + b"[" * 5000)
)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_a_faulty_file_counts_as_none(machine, data):
    machine.write(USER, data)

    assert never_trimmed(machine.project, machine.home) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_a_pipe_is_not_waited_for(machine):
    os.mkfifo(machine.project / "tokenmax.toml")

    assert never_trimmed(machine.project, machine.home) == []


def test_the_search_ends_at_the_repository_and_passes_over_our_command(machine):
    project = machine.write(machine.project / "tokenmax.toml", "").parent
    command = machine.write(project / ".gemini/commands/tokenmax.toml", "prompt = 'x'\n")
    nested = machine.write(project / "vendor/lib/.git", "gitdir: x\n").parent

    assert find_project(command.parent, machine.home) == project
    assert find_project(nested / "src", machine.home) is None


@pytest.mark.skipif(sys.platform == "win32", reason="needs a sticky folder")
def test_a_file_in_the_home_or_a_public_folder_claims_no_subfolder(machine):
    machine.tmp.chmod(0o1777)
    for folder in machine.home, machine.tmp:
        machine.write(folder / "tokenmax.toml", "")

        assert find_project(folder, machine.home) == folder
        assert find_project(folder / "below", machine.home) is None


def test_without_a_file_no_parser_is_loaded(machine):
    code = (
        "import sys, pathlib, tokenmax.config as config; here = pathlib.Path.cwd();"
        "config.never_trimmed(here, here); sys.exit('tomli' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=machine.project, check=True)
