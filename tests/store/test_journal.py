import errno
import json
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover.errors import UserError
from discover.records import Evaluation, Message, Program, Reply, Status, Usage
from discover.store.events import Answered, Asked, Held, Migrated, Noted, Recorded, Replied, Started, Stopped
from discover.store.journal import Journal, read_journal
from discover.store.tally import Tally

STARTED = Started("toy", "program.py", "topk", ("toy",), {"seed": 0})
FORMAT_1, FORMAT_2 = (Path(__file__).with_name(f"format_{number}.jsonl") for number in (1, 2))

text, number = st.text(max_size=20), st.floats(allow_nan=False, allow_infinity=False)
metrics = st.dictionaries(text, st.none() | st.booleans() | st.integers() | number | text, max_size=3)
evaluations = st.builds(Evaluation, st.sampled_from(Status), st.none() | number, metrics, feedback=text)
programs = st.builds(Program, st.integers(0), st.dictionaries(text, text, max_size=2), evaluations, text)
replies = st.builds(Reply, text, text, st.builds(Usage, cost_usd=st.none() | number))
events = st.one_of(
    st.builds(Recorded, number, programs),
    st.builds(Replied, number, st.none() | st.integers(), st.just(0), st.tuples(st.builds(Message)), replies),
    st.builds(Held, number, programs),
    st.builds(Asked, at=number),
    st.builds(Answered, number, text=text | st.just('"event":"ask"}')),
    st.builds(Noted, number, text, text),
    st.builds(Migrated, at=number),
    st.builds(Stopped, at=number),
)


def write(path, written):
    journal = Journal(path)
    for event in written:
        journal.append(event)
    journal.close()


@given(st.lists(events, max_size=5), st.floats(0, 1))
def test_events_read_back_and_a_cut_loses_only_its_own_line(written, share):
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "journal.jsonl"), written)
        assert list(read_journal(path)) == written
        assert list(read_journal(path, Answered | Held)) == [e for e in written if isinstance(e, Answered | Held)]
        path.write_bytes(kept := path.read_bytes()[: int(share * path.stat().st_size)])
        assert list(read_journal(path)) == written[: kept.count(b"\n")]
        write(path, [STARTED])
        assert list(read_journal(path)) == [*written[: kept.count(b"\n")], STARTED]


@given(
    st.floats(0, 1),
    st.integers(0, 9),
    st.binary(max_size=4) | st.sampled_from([b"\n", b'"', b"[" * 500]),
    st.booleans(),
)
def test_damage_is_named_and_the_events_before_it_are_read(share, lost, junk, prompts):
    whole = FORMAT_2.read_bytes()[:40_000]
    at, read = int(share * len(whole)), []
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "journal.jsonl")).write_bytes(whole[:at] + junk + whole[at + lost :])
        sound = whole[:at].count(b"\n")
        try:
            read.extend(read_journal(path, prompts=prompts))
        except UserError as error:
            assert f"Line {len(read) + 1} " in str(error) or f"Line {len(read) + 2} " in str(error)  # after a blank
    assert read[:sound] == list(read_journal(FORMAT_2, size=at, prompts=prompts))


def test_a_journal_with_the_line_ends_of_windows_reads_the_same(tmp_path):
    (path := tmp_path / "journal.jsonl").write_bytes(FORMAT_2.read_bytes().replace(b"\n", b"\r\n"))
    assert list(read_journal(path, Recorded | Replied)) == list(read_journal(FORMAT_2, Recorded | Replied))


def test_a_write_that_fails_halfway_and_is_repeated_stores_one_event(tmp_path):
    journal = Journal(path := tmp_path / "journal.jsonl")
    file = journal._file

    def half(data):
        file.write(data[:20])
        raise OSError(errno.ENOSPC, "No space left on device")

    with mock.patch.object(journal, "_file", mock.Mock(wraps=file, write=half)), pytest.raises(OSError, match="space"):
        journal.append(STARTED)
    journal.append(STARTED)
    journal.close()
    assert list(read_journal(path)) == [STARTED]


def test_an_event_is_on_disk_before_the_journal_closes(tmp_path):
    journal = Journal(tmp_path / "journal.jsonl")
    journal.append(STARTED)
    assert list(read_journal(tmp_path / "journal.jsonl")) == [STARTED]
    journal.close()


@pytest.mark.parametrize(
    ("line", "message"), [("{oops", "Line 1 .* damaged"), (json.dumps(vars(STARTED) | {"format": 9}), "Upgrade")]
)
def test_a_journal_that_cannot_be_read_says_why(tmp_path, line, message):
    (tmp_path / "journal.jsonl").write_text(line + "\n")
    with pytest.raises(UserError, match=message):
        list(read_journal(tmp_path / "journal.jsonl"))


def test_a_stored_run_of_format_1_opens_whole():
    """The file is a run of the toy task against scripted replies. It must never be regenerated."""
    started, *rest = read_journal(FORMAT_1)
    tally = Tally(started)
    for event in rest:
        tally.add(event)
    assert {type(event) for event in rest} == {Replied, Recorded, Migrated, Stopped}
    assert (tally.seed_score, tally.best.score, tally.iterations, tally.evaluations) == (1, 2, 4, 3)
    assert tally.outcomes == {"ok": 1, "rejected": 1, "duplicate": 1, "error": 1}
