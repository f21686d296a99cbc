from pathlib import Path

assert Path("answer.txt").read_text().split() == ["17", "p06"]
