"""A run folder from somebody else holds their pickle."""

import os

import pytest

from discover.caches import cache_folder
from discover.store.events import Started
from discover.store.folder import RunFolder
from discover.store.recorder import recording
from discover.store.snapshot import Snapshot, read_snapshot, write_snapshot
from support.boxes import need_sandbox, run, warm

STARTED = Started("toy", "program.py", "topk", (), {})


class Trace:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (folder := RunFolder(tmp_path / "run")).create(STARTED)
    return folder


def test_only_the_user_who_wrote_a_snapshot_loads_it(folder, tmp_path, monkeypatch):
    write_snapshot(folder, "key", Snapshot(10, 1, b"", b"", Trace(loaded := tmp_path / "loaded")))
    with monkeypatch.context() as another_user:
        another_user.setenv("XDG_CACHE_HOME", str(tmp_path / "other"))
        assert read_snapshot(folder, "key") is None and not loaded.exists()
    assert read_snapshot(folder, "key").ticket == 1 and loaded.exists()


def test_without_a_cache_there_is_no_snapshot(folder, tmp_path):
    (tmp_path / "cache").write_text("a file")
    write_snapshot(folder, "key", Snapshot(10, 1, b"", b""))
    assert read_snapshot(folder, "key") is None and not folder.snapshot.exists()


def test_a_candidate_cannot_read_the_secret_even_beside_its_evaluator(folder, tmp_path):
    need_sandbox()
    read_snapshot(folder, "key")
    [secret] = cache_folder(".secrets").iterdir()
    with warm(path=tmp_path / "evaluator.py") as evaluator:
        scores = [
            run(evaluator, f"result = len(open('{path}', 'rb').read())").score for path in (folder.journal, secret)
        ]
    assert scores == [folder.journal.stat().st_size, None]


def test_a_link_in_the_place_of_the_reserve_is_not_written_through(folder, tmp_path):
    (mine := tmp_path / "mine").write_text("kept")
    folder.reserve.symlink_to(mine)
    with recording(folder, STARTED, resumed=True, key=None):
        assert mine.read_bytes() == b"kept"
