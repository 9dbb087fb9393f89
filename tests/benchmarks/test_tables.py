import pytest

from discover.bench import tables
from discover.bench.tables import filled, numbers, read_rows
from discover.errors import UserError


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (path := tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "x,y\n1.5,-2\n1234.25,3e-2\n"),
        ("t.csv", "\ufeffX;Y\r\n1,5;-2\r\n;\r\n\r\n1234,25;3E-02\r\n"),
        ("t.csv", "Run 7;\n;\nx;y\n1,5;\u22122\n1.234,25;0,03\n"),
        ("t.csv", "sep=;\nx ; y\n1,5 ; -2\n1\u00a0234,25 ; ,03\n"),
        ("t.csv", 'x,y,\n1.5,-2,\n"1,234.25",0.03,\n'),
        ("t.csv", 'x,y\n"1,5",-2\n"1234,25","0,03"\n'),
        ("t.tsv", "y\tx\n-2\t1,5\n0,03\t1234,25"),
        ("t.JSONL", '\ufeff{"x": 1.5, "y": -2}\r\n\r\n{"Y": "0.03", "X": 1234.25}\r\n'),
        ("t.json", '[{"x": 1.5, "y": -2}, {"x": 1234.25, "y": 0.03}]'),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, name, text):
    assert numbers(read_rows(saved(text, name)), ["x", "y"], "auto") == [[1.5, 1234.25], [-2, 0.03]]


def test_a_mark_before_three_digits_is_not_guessed_at(saved):
    assert numbers(read_rows(saved("x,y\n1.234,2\n")), ["x"], "auto") == [[1.234]]
    for text, point, comma in [("x;y\n1.234;2\n", 1.234, 1234), ('x,y\n"1,234",2\n', 1234, 1.234)]:
        table = read_rows(saved(text))
        with pytest.raises(UserError, match=r"Line 2 .*Set bench.decimal"):
            numbers(table, ["x", "y"], "auto")
        assert [numbers(table, ["x"], style) for style in ("point", "comma")] == [[[point]], [[comma]]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "x,y\n1,2\n3,\n", "Line 3 .* has no y"),
        ("t.csv", "x,y\n1,2\nTotal,2\n", "Line 3 .* 'Total' for x"),
        ("t.csv", "x;y\n1,5;2,5\n3,5;4.5\n", "Line 3 .* '4.5' for y, which is not a number like 1234,5"),
        ("t.csv", "x,y\n1,nan\n", "'nan' for y"),
        ("t.csv", "x,y\n1,1e999\n", "beyond 1e308"),
        ("t.csv", "x,z\n1,2\n", "no column 'y' among x, z"),
        ("t.csv", "x,y,X\n1,2,3\n", "more than one column 'x'"),
        ("t.csv", "x,y\n1,2\n".encode("utf-16"), "Save it as UTF-8"),
        ("t.xlsx", b"PK\x03\x04", "Save the table as CSV"),
        ("t.jsonl", '{"x": 1, "y": 2}\n{"x": 1,\n', "Line 2 .* not one whole JSON object"),
        ("t.jsonl", '{"x": 1, "y": 2}\n{"x": 1}\n', "Line 2 .* has no y"),
        ("t.jsonl", "\n", "has no rows"),
    ],
)
def test_what_cannot_be_read_is_named(saved, name, text, message):
    with pytest.raises(UserError, match=message):
        numbers(read_rows(saved(text, name)), ["x", "y"], "auto")


def test_a_file_past_the_limit_is_not_read(saved, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 5)
    with pytest.raises(UserError, match="over the limit"):
        read_rows(saved(b"\xff" * 6))


def test_text_keeps_its_separators_and_line_breaks(saved):
    table = read_rows(saved('Question;Answer\n"One, two;\nthree?";1,5\nWhy, then?;so\n'))
    assert [*filled(table, "question").values()] == ["One, two;\nthree?", "Why, then?"]
    assert [*filled(table, "answer").values()] == ["1,5", "so"]


def test_an_accent_saved_apart_from_its_letter_is_the_same_answer(tmp_path):
    (path := tmp_path / "questions.csv").write_text("question,answer\nWho?,Zoe\u0308\n", "utf-8")
    assert filled(read_rows(path), "answer") == {2: "Zo\u00eb"}
