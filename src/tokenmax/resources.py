"""Finds installers/ and templates/: inside the wheel, or at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]


def resource(name: str) -> Path:
    """The path of a shipped file or folder, such as `templates/guidance.md`."""
    return _ROOT / name
