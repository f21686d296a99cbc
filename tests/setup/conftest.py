import os
import shutil
import sys

import pytest
from support.bootstrap import PYTHON, run


@pytest.fixture(scope="session")
def pip_wheel(tmp_path_factory):
    """The one download: pipx insists on a recent pip."""
    folder = tmp_path_factory.mktemp("wheels")
    run(sys.executable, "-m", "pip", "download", "pip", env=os.environ, cwd=folder)
    return next(folder.glob("pip-*.whl"))


@pytest.fixture(scope="session")
def quick_python(tmp_path_factory, pip_wheel):
    """A Python whose new venvs share one unpacked pip, where getting it is not the point."""
    folder = tmp_path_factory.mktemp("quick-pip")
    shutil.unpack_archive(pip_wheel, pip := folder / "pip", "zip")
    (python := folder / "python").write_text(
        f"""#!/bin/sh
        [ "$2" = venv ] || exec "{PYTHON}" "$@"
        "{PYTHON}" "$@" --without-pip || exit
        for venv; do :; done
        cd "$venv"/lib/*/site-packages && echo "{pip}" >pip.pth
        """
    )
    python.chmod(0o755)
    return python


@pytest.fixture(scope="session")
def pipx_libraries(tmp_path_factory, pip_wheel):
    """pipx's own pip, which it would otherwise install twice over for each test."""
    venv = tmp_path_factory.mktemp("pipx") / "shared"
    run(PYTHON, "-m", "venv", "--without-pip", venv, env={}, cwd=venv.parent)
    shutil.unpack_archive(pip_wheel, next(venv.glob("lib/*/site-packages")), "zip")
    (venv / "bin/pip").touch()
    return venv
