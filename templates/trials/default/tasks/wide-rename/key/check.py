import importlib
import re
import sys
from pathlib import Path

from build import NAMES

sys.path.append(".")
from crm import directory

assert directory.load_account(3) == {"number": 3, "credit": 21}
assert not hasattr(directory, "fetch_user"), "the old name is still defined"
assert hasattr(directory, "prefetch_user") and hasattr(directory, "fetch_user_groups")
for offset, name in enumerate(NAMES):
    assert not re.search(r"\bfetch_user\b", Path(f"crm/views/{name}.py").read_text()), name
    directory.AUDIT.clear()
    assert importlib.import_module(f"crm.views.{name}").render(20) == 41 + offset, name
    assert directory.AUDIT == ["fetch_user", "fetch_user", "fetch_user_groups"], name
