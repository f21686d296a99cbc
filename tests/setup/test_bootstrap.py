"""The bootstrap scripts, with the real pip, uv and pipx, and a stand-in for tokenmax."""

import shutil
import sys

import pytest
from support.bootstrap import PYTHON, Bootstrap

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell"),
]


@pytest.fixture(params=["install.sh", "install.ps1"])
def bootstrap(request, tmp_path):
    return Bootstrap(tmp_path, request.param)


@pytest.fixture
def sh(tmp_path):
    return Bootstrap(tmp_path, "install.sh")


@pytest.mark.parametrize("installer", ["venv", "uv", "pipx"])
def test_installs_upgrades_and_survives_a_failed_upgrade(
    bootstrap, installer, pip_wheel, pipx_libraries
):
    bootstrap.machine.env["PIP_FIND_LINKS"] = pip_wheel.parent.as_uri()
    bootstrap.machine.env["PIPX_SHARED_LIBS"] = str(pipx_libraries)
    if installer != "venv":
        bootstrap.machine.add_real(installer)

    said = bootstrap.run()

    assert f", {installer})" in said
    assert f"Installed tokenmax first as {bootstrap.command}" in said
    assert f"{bootstrap.command.parent} is not on your PATH" in said
    assert "called with" not in said
    assert bootstrap.venv.exists() == (installer == "venv")

    # uv is the first choice, but its arrival must not make a second copy.
    bootstrap.machine.add_real("uv")
    bootstrap.edit("second")
    bootstrap.machine.env["PATH"] += f":{bootstrap.command.parent}"

    said = bootstrap.run(TOKENMAX_AUTO_INSTALL_ALL=1)

    assert f", {installer})" in said
    assert "called with install all --tune --yes" in said
    assert "PATH" not in said
    assert bootstrap.installed_edition() == "second"

    (bootstrap.checkout / "backend.py").write_text("raise SystemExit('the build is broken')")

    said = bootstrap.run(code=1)

    assert "the build is broken" in said
    assert "Could not install tokenmax" in said
    assert bootstrap.installed_edition() == "second"


def test_piped_it_installs_the_git_ref_that_is_asked_for(bootstrap):
    bootstrap.machine.add_real("uv")
    bootstrap.commit("v1")
    bootstrap.edit("second")
    bootstrap.commit("v2")
    source = f"git+{bootstrap.checkout.as_uri()}"

    bootstrap.pipe(TOKENMAX_SOURCE=source, TOKENMAX_VERSION="v1")
    assert bootstrap.installed_edition() == "first"

    bootstrap.pipe(TOKENMAX_SOURCE=source, TOKENMAX_VERSION="latest")
    assert bootstrap.installed_edition() == "second"


def test_a_version_picks_a_tag_of_the_checkout_and_a_wheel_replaces_it(bootstrap, quick_python):
    bootstrap.machine.link_program("python3", quick_python)
    bootstrap.commit("v1")
    bootstrap.edit("second")

    bootstrap.run(TOKENMAX_VERSION="v1")
    assert bootstrap.installed_edition() == "first"

    wheel = bootstrap.build_wheel()
    bootstrap.pipe(TOKENMAX_SOURCE=wheel.name, TOKENMAX_VERSION="v1.0", cwd=wheel.parent)
    assert bootstrap.installed_edition() == "second"


@pytest.mark.parametrize(
    ("source", "version", "asked_for"),
    [
        ("https://example.invalid/t.git", "v2", "git+https://example.invalid/t.git@v2"),
        ("git@example.invalid:me/t.git", "v2", "git+ssh://git@example.invalid/me/t.git@v2"),
        ("git+https://me:secret@example.invalid/t", "", "git+https://me:secret@example.invalid/t"),
        ("https://example.invalid/t.whl", "", "https://example.invalid/t.whl"),
    ],
)
def test_urls_work_as_they_are_copied(bootstrap, source, version, asked_for):
    bootstrap.machine.add_script(
        "uv", 'case "$*" in *dir*) echo "$HOME/uv" ;; *) echo "$*" >"$HOME/asked"; exit 1 ;; esac'
    )

    said = bootstrap.run(TOKENMAX_SOURCE=source, TOKENMAX_VERSION=version, code=1)

    assert bootstrap.machine.read("asked").decode().split()[-1] == asked_for
    assert "secret" not in said


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"TOKENMAX_SOURCE": "tokenmax"}, "not a checkout, a wheel or a git URL"),
        ({"TOKENMAX_SOURCE": "."}, "not a checkout, a wheel or a git URL"),
        ({"TOKENMAX_VERSION": "v1"}, "is not a git repository"),
        (
            {"TOKENMAX_SOURCE": "git+file:///t.git@v1", "TOKENMAX_VERSION": "v2"},
            "name different git refs",
        ),
    ],
)
def test_a_wrong_source_is_refused(bootstrap, variables, cause):
    assert cause in bootstrap.run(code=1, **variables)
    assert not bootstrap.venv.exists()


def test_piped_with_no_source_it_does_not_guess_from_the_current_folder(bootstrap):
    said = bootstrap.pipe(code=1, cwd=bootstrap.script.parent)

    assert "TOKENMAX_SOURCE is not set" in said
    assert "git+<repo>" in said
    assert not bootstrap.venv.exists()


def test_a_download_that_was_cut_off_does_nothing(bootstrap):
    text = bootstrap.script.read_text().rstrip()
    step = 41 if bootstrap.script.suffix == ".sh" else 3001

    for length in range(len(text) - 1, 0, -step):
        said = bootstrap.pipe(length, code=None, TOKENMAX_SOURCE=bootstrap.checkout)
        assert "Installing tokenmax from /" not in said

    assert not bootstrap.venv.exists()


def test_a_failed_configuration_fails_the_script(bootstrap):
    bootstrap.machine.add_real("uv")

    said = bootstrap.run(TOKENMAX_AUTO_INSTALL_ALL=1, STAND_IN_EXIT_CODE=1, code=1)

    assert "called with install all --tune --yes" in said
    assert "is not on your PATH" in said


def test_another_program_at_our_path_is_kept(bootstrap):
    bootstrap.machine.write(".local/bin/tokenmax", "mine")

    assert "was not installed by this script" in bootstrap.run(code=1)
    assert bootstrap.command.read_text() == "mine"


def test_it_says_when_another_tokenmax_hides_ours(bootstrap):
    bootstrap.machine.add_real("uv")
    bootstrap.machine.add_script("tokenmax", "echo 0.1.0")

    said = bootstrap.run(TOKENMAX_AUTO_INSTALL_ALL=1)

    assert f"comes first on your PATH: {bootstrap.machine.bin / 'tokenmax'}" in said
    assert "called with install all --tune --yes" in said


def test_a_venv_whose_python_is_gone_is_made_again_with_one_that_is_new_enough(
    bootstrap, quick_python
):
    bootstrap.machine.write(bootstrap.venv / "bin/tokenmax", "")
    (bootstrap.venv / "bin/python").symlink_to("gone")
    bootstrap.machine.add_script("python3", '[ "$1" = --version ] && echo Python 3.9.2')
    assert "needs Python 3.11 or newer" in bootstrap.run(code=1)

    bootstrap.machine.link_program("python3.12", quick_python)
    bootstrap.run()

    assert bootstrap.installed_edition() == "first"


def test_the_path_advice_can_be_pasted(sh):
    sh.machine.add_real("uv")
    folder = sh.machine.home / 'my "$bin"'

    said = sh.run(UV_TOOL_BIN_DIR=folder, SHELL="/bin/zsh")

    assert "~/.zshrc" in said
    *_, advice, last = said.splitlines()
    assert sh.call("sh", "-c", f"{advice}; tokenmax --version") == "first\n"
    assert "tokenmax audit" in last


def test_git_bash_is_sent_to_powershell(sh):
    sh.machine.add_script("uname", "echo MINGW64_NT-10.0")

    assert "install.ps1" in sh.run(code=1)


@pytest.fixture
def debian(sh, pip_wheel):
    """A machine whose Python has neither ensurepip nor pip."""
    modules = sh.machine.write("modules/ensurepip.py", "raise SystemExit(1)").parent
    sh.machine.env |= {"PYTHONPATH": str(modules), "PIP_FIND_LINKS": pip_wheel.parent.as_uri()}
    sh.machine.env["PIP_COMPILE"] = "0"
    sh.call(PYTHON, "-m", "venv", "--without-pip", sh.machine.folder / "bare")
    sh.machine.add_script("python3", f'exec "{sh.machine.folder}/bare/bin/python" "$@"')
    return sh


def test_without_ensurepip_the_systems_pip_is_borrowed(debian, pip_wheel):
    shutil.unpack_archive(
        pip_wheel, next(debian.machine.folder.glob("bare/lib/*/site-packages")), "zip"
    )

    debian.run()

    assert debian.installed_edition() == "first"


def test_without_any_pip_it_is_downloaded(debian, pip_wheel):
    assert "python3-venv" in debian.run(code=1)
    assert not debian.venv.exists()

    zipapp = debian.machine.write(
        "pip.pyz",
        f"import runpy, sys; sys.path.insert(0, {str(pip_wheel)!r})\n"
        "runpy.run_module('pip', run_name='__main__')",
    )
    debian.machine.add_script("curl", f'while [ "$1" != -o ]; do shift; done; cp "{zipapp}" "$2"')

    debian.run()

    assert debian.installed_edition() == "first"
