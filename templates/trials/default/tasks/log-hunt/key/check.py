import json
from pathlib import Path

from build import incident

answer = json.loads(Path("answer.json").read_text())
for name, value in incident()[1].items():
    assert str(answer[name]) == str(value), f"{name} is wrong"
