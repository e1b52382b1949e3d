import io
import json
from datetime import datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.exchange.formats.cells import day_comes_first, parse_time
from rarefind.exchange.formats.logs import read_log
from rarefind.exchange.formats.records import MAX_FILE_BYTES
from rarefind.exchange.formats.table import KEY_COLUMNS, read_table
from rarefind.exchange.formats.writing import new_file, write_table

CLEAN = 'image,label\n007,héron\na/b c.jpg,"lynx, young"\n'


def read(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, KEY_COLUMNS, ["label"])


def columns(table):
    return [table.texts(table.require(name)) for name in ("image", "label")]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        ("#TYPE Selected.System.IO.FileInfo\r\n" + CLEAN).encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n , \n"),
        CLEAN.rstrip(),
        "Survey, spring 2024\nFile,export.csv\n\n" + CLEAN,
        "sep=;\nimage;label\n007;héron\na/b c.jpg;lynx, young\n",
        "image\tlabel\t\n007\théron\t\na/b c.jpg\tlynx, young\t\n",
        'LABEL , Notes, Image\n héron , , 007\n"lynx, young", x, a/b c.jpg\n',
        CLEAN.replace("a/b", "image,label\na/b"),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    assert columns(read(tmp_path, content)) == [["007", "a/b c.jpg"], ["héron", "lynx, young"]]


def test_quotes_and_accents_that_first_appear_late_are_read(tmp_path):
    table = read(tmp_path, "image,label\n" + "a.jpg,x\n" * 40_000 + 'b.jpg,"é, ""y"""\n')
    assert columns(table)[1][-1] == 'é, "y"'


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Forêt"]),
        ("cp1252", ["grævling", "£5"]),
        ("cp1250", ["żubr", "łoś", "ryś"]),
        ("cp1251", ["лиса", "медведь"]),
        ("cp932", ["ニホンジカ", "狸"]),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 40_000])
def test_windows_code_pages_keep_their_letters(tmp_path, encoding, names, plain_rows):
    rows = "".join(f"a.jpg;{name}\r\n" for name in ["x"] * plain_rows + names)
    table = read(tmp_path, f"image;label\r\n{rows}".encode(encoding))
    assert columns(table)[1][plain_rows:] == names


@pytest.mark.parametrize(
    "document",
    [
        [{"path": "a.jpg", "label": "fox"}],
        {"version": 1, "rows": [{"path": "a.jpg", "label": "fox"}]},
        {"a.jpg": "fox"},
        {"path": "a.jpg", "label": "fox"},
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_document_is_a_table(tmp_path, document, indent):
    table = read(tmp_path, json.dumps(document, indent=indent).encode("utf-16"), "t.json")
    assert list(table.dicts()) == [(1, {"path": "a.jpg", "label": "fox"})]


def test_backslashes_and_apostrophes_are_ordinary_characters(tmp_path):
    table = read(tmp_path, "image,label\n\\\\nas\\a\\,'x\nit's.jpg,y'\n")
    assert columns(table) == [["\\\\nas\\a\\", "it's.jpg"], ["'x", "y'"]]


def test_json_lines_may_have_numbers_and_uneven_keys(tmp_path):
    table = read(tmp_path, '{"image": 7}\n\n{"label": true, "image": 8.0}\n', "table.JSONL")
    assert columns(table) == [["7", "8"], ["", "true"]]
    assert table.rows[1][0] == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "image,label\n", "no rows"),
        ("t.csv", "image,label\n\na.jpg,lynx, young\n", "line 3: 3 cells under a header of 2"),
        ("t.csv", 'image,label\na.jpg,"x\nb.jpg,y\n', "line 2: .*stray quote"),
        ("t.csv", "image,label,Label\na,b,c\n", "two columns named 'label'"),
        ("t.csv", CLEAN.encode() + b"a,b\n" * 50_000 + b"\xe9,c\n", "line 50004: byte 0xE9"),
        ("t.jsonl", '{"image": "a"}\n{"image": \n', "line 2: not valid JSON"),
        ("t.jsonl", "[1]\n", "line 1: a table in JSON needs an object"),
        ("t.csv", "x" * 10_000_001, "line 1: .*limit"),
        ("t.parquet", "image,label\n", "not a readable Parquet file"),
        ("t.xlsx", b"PK", "not a readable workbook"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_table_gets_its_line_and_cause(tmp_path, name, content, message):
    with pytest.raises(InvalidInputError, match=message):
        columns(read(tmp_path, content, name))


def test_a_missing_or_oversized_table_is_refused_unread(tmp_path):
    path = tmp_path / "t.csv"
    with pytest.raises(NotFoundError):
        read_table(path, KEY_COLUMNS)
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InvalidInputError, match="limit of 2 GB"):
        read_table(path, KEY_COLUMNS)


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-14T14:30:00",
        "2024-03-14 14:30:00 UTC",
        "2024-03-14T15:30:00+01:00",
        "2024-03-14T14:30:00.000Z",
        "2024/03/14 14:30",
        "2024:03:14 14:30:00",
        "14.03.2024 14:30",
        "14/03/2024 14:30",
        "3/14/2024 2:30 PM",
        "1710426600",
        "1710426600000",
    ],
)
def test_times_in_any_usual_spelling(text):
    assert parse_time(text, day_comes_first([text])) == "2024-03-14T14:30:00.000+00:00"


def test_a_date_that_reads_two_ways_follows_its_column_or_is_refused():
    assert parse_time("01/02/2024", day_comes_first(["13/02/2024"])).startswith("2024-02-01")
    assert parse_time("01/02/2024", day_comes_first(["02/13/2024"])).startswith("2024-01-02")
    with pytest.raises(ValueError, match="day or the month first"):
        parse_time("01/02/2024", day_comes_first(["01/02/2024"]))
    assert parse_time("2024/01/02", day_first=True).startswith("2024-01-02")
    assert parse_time("01.02.2024", day_first=False).startswith("2024-02-01")


@pytest.mark.parametrize(
    "text",
    ["45365.6", "14:30", "March", "1/2/24", "31/02/2024", "02/13/2024", "2024/13/01", "2024-13-01"],
)
def test_no_part_of_a_time_is_made_up_or_swapped(text):
    with pytest.raises(ValueError, match="Write it like 2024-01-31"):
        parse_time(text, day_first=True)


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_a_log_gives_each_mark_its_boxes_and_origin(tmp_path, format):
    boxes = [[0, 0, 0.5, 0.5, 0.25, 0.5, 1, 1], [0, 0, 1, 1], [], None]
    marks = {"image": list("abcd"), "search": ["s"] * 4, "relevant": [True] * 4, "box": boxes}
    log = pa.table(marks | {"origin": ["results", None, "import", ""]})
    table = read(tmp_path, written(log, format), f"log.{format}")
    entries, _ = read_log(table, table.refuse)
    assert [(entry.boxes, entry.origin) for entry in entries] == [
        (((0, 0, 0.5, 0.5), (0.25, 0.5, 1, 1)), "results"),
        (((0, 0, 1, 1),), ""),
        ((), "import"),
        ((), ""),
    ]


@pytest.mark.parametrize("box", ["0 0 1", "0 0 1 1 0 0", "0 0 1 1 0 0 2 1", "left"])
def test_a_log_leaves_out_a_mark_with_a_broken_box(tmp_path, box):
    table, problems = read(tmp_path, f"image,search,relevant,box\na,s,yes,{box}\n"), {}
    assert read_log(table, problems.__setitem__) == ([], {})
    assert "is not a box" in problems[2]


def written(table, format):
    file = io.BytesIO()
    write_table([table], file, format)
    return file.getvalue()


def test_text_is_no_formula_in_a_spreadsheet():
    table = pa.table({"=name": ["=1+1", "@x", "-a", "\t=1", "-3.5", "a=b"], "n": [-1.5] * 6})
    firsts = [line.split(",")[0] for line in written(table, "csv").decode().splitlines()]
    assert firsts == ['"\'=name"', '"\'=1+1"', '"\'@x"', '"\'-a"', '"\'\t=1"', '"-3.5"', '"a=b"']


def test_times_answers_and_lists_are_written_plainly():
    table = pa.table(
        {
            "date": pa.array([datetime(2024, 1, 2, 3, 4, 5)], pa.timestamp("s")),
            "mark": [False],
            "box": [[0.5, 1.0]],
        }
    )
    assert written(table, "csv").endswith(b'2024-01-02 03:04:05,"no","[0.5, 1]"\n')
    assert written(table, "jsonl") == (
        b'{"date": "2024-01-02 03:04:05", "mark": false, "box": [0.5, 1.0]}\n'
    )


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "parquet"])
@given(st.lists(st.text("ab1é'\"=+-@,;|\\ \t\r\n").map(str.strip), min_size=1, max_size=5))
def test_any_text_comes_back_unchanged(tmp_path_factory, format, texts):
    ids = [f"id{number}" for number in range(len(texts))]
    content = written(pa.table({"image": ids, "label": texts}), format)
    assert columns(read(tmp_path_factory.getbasetemp(), content, f"t.{format}")) == [ids, texts]


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def fail_midway():
        with new_file(path, overwrite=True) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
