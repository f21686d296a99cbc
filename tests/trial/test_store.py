import sqlite3
from contextlib import closing

import msgspec
import pytest

from tokenmax.errors import UserError
from tokenmax.trial import store

RUN = store.Run(
    arm="control",
    task="a",
    rep=1,
    is_control=True,
    agent="claude",
    agent_version="2.1.0",
    model="m",
    label="rehearsal",
    valid=True,
    passed=False,
    cost_usd=0.25,
    input=1,
    cache_read=2,
    cache_write=3,
    output=4,
    turns=5,
    wall_seconds=6.5,
    started_at="2026-01-01T00:00:00Z",
)


@pytest.fixture
def path(tmp_path):
    store.create(tmp_path / store.FILE_NAME)
    return tmp_path / store.FILE_NAME


def test_runs_come_back_as_saved(path):
    unverified = msgspec.structs.replace(RUN, rep=2, passed=None, valid=False, cost_usd=None)
    store.save(path, RUN)
    store.create(path)
    store.save(path, unverified)

    assert store.read(path) == [RUN, unverified]


def test_a_newer_format_is_refused(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")

    with pytest.raises(UserError, match="has format 2"):
        store.read(path)


def test_a_damaged_or_foreign_file_is_named(path):
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(UserError, match="malformed"):
        store.read(path)

    path.write_bytes(b"arm,task\n")
    with pytest.raises(UserError, match="was not written by"):
        store.read(path)
