import shutil

import pandas as pd
import pytest

from rarefind.errors import InvalidInputError, NotFoundError

A, B, C = "north/IMG_1.jpg", "south/IMG_1.jpg", "other/007.jpg"
YES_AND_NO = {"fox": {A: True, B: False}}
CLASSES = {"fox": {A: True, B: True}, "moss": {C: True}}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (f"image,concept,relevant\n{A},fox,yes\n{B},fox,no\n{C},fox,\n", {}, YES_AND_NO),
        (f"Mark;Class;File Name\nTRUE;fox;{A}\n0;Fox ;{B}\n".replace("/", "\\"), {}, YES_AND_NO),
        (f"path,species,label\n{A},fox,1\n{B},fox,-1\n", {}, YES_AND_NO),
        (f"path,label\n{A},1\n{B},0\n", {"concept": "fox"}, YES_AND_NO),
        (f"id,path,fox,notes\n1,{A},1.0,dawn\n2,{B},0.0,\n3,{C},,\n", {}, YES_AND_NO),
        (f"path,fox\n{A},1.000e+00\n{B},0.000e+00\n{C},NA\n", {}, YES_AND_NO),
        (f"path,species,count\n{A},fox,1\n{B},fox.,1\n{C},moss,2\n001,NA,0\n", {}, CLASSES),
        (f"path,fox,owl\n{A},y,n\n{B},n,y\n", {"concept": "fox"}, YES_AND_NO),
        (f"image,label\n{A},fox\n{B},fox\n007,moss\n{A},fox\n", {}, CLASSES),
        (f"image,label\n{A},fox\n{C},moss\n", {"concept": "Moss"}, {"moss": {C: True}}),
        (
            f"shot,what\n{A},fox\n{B},fox\n{C},moss\n",
            {"column": "what", "image_column": "shot"},
            CLASSES,
        ),
        (
            "RelativePath,File,Species\nnorth,IMG_1.jpg,fox\nsouth,IMG_1.jpg,fox\nother,007.jpg,moss\n",
            {},
            CLASSES,
        ),
        (f"image,tags\n{A},fox; moss\n{B},\n", {}, {"fox": {A: True}, "moss": {A: True}}),
        (f"file,species,count\n{A},fox,3\n{B},fox,0\n", {}, YES_AND_NO),
        (f"file,species,n\n{A},fox,0\n{A},fox,2+\n{B},fox,0.0\n", {}, YES_AND_NO),
        (f"file,species,Number of animals\n{A},fox,\n{B},fox,0\n", {}, YES_AND_NO),
        (f"file,count\n{A},4\n{B},0\n", {"concept": "fox"}, YES_AND_NO),
        (
            f"file,species1,count1,species2,count2\n{A},fox,1,,0\n{B},owl,2,fox,0\n",
            {},
            YES_AND_NO | {"owl": {B: True}},
        ),
        (
            f"file,species\n{A},fox\n{B},fox|moss\n{C},moss\n",
            {},
            CLASSES | {"moss": {B: True, C: True}},
        ),
        (f"Aufnahme,species\n{A},fox\n{B},fox\n{C},moss\n", {}, CLASSES),
        (f"{A}\n{B}\n", {"concept": "fox"}, {"fox": CLASSES["fox"]}),
        (f"image\n{A}\n{B}\n", {"concept": "fox"}, {"fox": CLASSES["fox"]}),
        (
            f"image,label\n{A},0\n{B},1\n{C},2\n",
            {},
            {"0": {A: True}, "1": {B: True}, "2": {C: True}},
        ),
    ],
)
def test_labels_in_any_usual_layout(photos, write, marks_of, text, options, expected):
    photos.import_labels(write(text), **options)
    assert marks_of(photos) == expected


@pytest.mark.parametrize(
    "cell",
    [
        '["fox", "red deer"]',
        "['fox', 'red deer']",
        "['fox' 'red deer']",
        "[fox, red deer]",
        "('fox', 'red deer')",
        "{'fox', 'red deer'}",
        'c("fox", "red deer")',
        '{"choices": ["fox", "red deer"]}',
        "{'fox': True, 'red deer': True, 'owl': False}",
        '[{"x": 1, "rectanglelabels": ["fox"]}, {"x": 2, "rectanglelabels": ["red deer"]}]',
    ],
)
def test_a_list_in_a_cell_gives_its_names(photos, tmp_path, marks_of, cell):
    pd.DataFrame({"path": [A, B], "label": [cell, "[]"]}).to_csv(tmp_path / "t.csv")
    photos.import_labels(tmp_path / "t.csv")
    assert marks_of(photos) == {"fox": {A: True}, "red deer": {A: True}}


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_labels_with_typed_cells(photos, tmp_path, marks_of, suffix):
    frame = pd.DataFrame({"path": [A, B], "labels": [["fox"], ["fox"]], "relevant": [True, False]})
    path = tmp_path / f"labels.{suffix}"
    frame.to_parquet(path) if suffix == "parquet" else frame.to_json(
        path, orient="records", lines=True
    )
    photos.import_labels(path)
    assert marks_of(photos) == YES_AND_NO


@pytest.mark.parametrize(
    ("odd", "problem"),
    [
        (f"{B},fox,maybe", "line 3: 'maybe' in column 'relevant' is neither yes nor no"),
        (f"{B},fox,1\n{B},fox,0", "line 4: it and line 3 say both yes and no to 'fox'"),
        (",fox,1", "line 3: it names no picture"),
        (f"{B},,1", "line 3: there is an answer but no concept"),
        (f'{B},"two\nlines",1', "line 3: 'two\\nlines' is no concept's name"),
        (f"{B},fox,1,2", "line 3: 4 cells under a header of 3"),
        ("Grand Total,2,1", "line 3: it sums up the other rows"),
        (f'{B},"{{""x"": 1}}",1', "line 3: '{\"x\": 1}' in column 'label' is data in which no"),
    ],
)
def test_an_odd_row_is_reported_and_the_rest_imported(photos, write, marks_of, odd, problem):
    report = photos.import_labels(write(f"image,label,relevant\n{A},fox,yes\n{odd}\n"))
    assert [each[: len(problem)] for each in report.problems] == [problem]
    assert marks_of(photos) == {"fox": {A: True}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"image,label,relevant\n\n{B},fox,maybe\n", "line 3: 'maybe' in column 'relevant'"),
        (f"image,label\n{C},moss\nIMG_1.jpg,fox\n", "line 3: 'IMG_1.jpg' could be"),
        (
            f"image,label\n{A},fox\nnorth/IMG_9.jpg,fox\n",
            r"'north/IMG_9.jpg' \(line 3\).*--skip-unknown",
        ),
        (f"id,path,label\n001,{A},fox\n002,gone.jpg,fox\n", r"'gone.jpg' \(line 3\)"),
    ],
)
def test_doubtful_labels_are_refused_whole(photos, write, text, message):
    with pytest.raises((InvalidInputError, NotFoundError), match=message):
        photos.import_labels(write(text))
    assert (photos.concepts(), photos.status().marks) == ([], 0)


def test_unknown_images_can_be_skipped_and_are_reported(photos, write, marks_of):
    table = write(f"image,label,notes\n{A},fox,\ngone.jpg,owl,\n")
    report = photos.import_labels(table, skip_unknown=True)
    assert (report.added, report.unknown, report.ignored_columns) == (1, ["gone.jpg"], ["notes"])
    assert marks_of(photos) == {"fox": {A: True}}
    with pytest.raises(NotFoundError, match="Index their folder first"):
        photos.import_labels(write("image,label\ngone.jpg,owl\n"), skip_unknown=True)


def test_repeated_labels_add_only_what_changed(photos, write, marks_of):
    photos.import_labels(write(f"image,fox\n{A},1\n{B},1\n"), by="ann")
    report = photos.import_labels(write(f"image,FOX\n{A},1\n{B},0\n"))
    assert (report.added, report.unchanged, report.replaced) == (1, 1, 1)
    assert (marks_of(photos), photos.status().marks) == (YES_AND_NO, 3)


def test_an_imported_concept_ranks_the_unlabelled_images(photos, survey, write):
    photos.import_labels(write(f"image,fox\n{A},1\n{B},1\n{C},0\n"))
    best = {hit.path for hit in photos.concept("fox").top(2, unmarked=True)}
    assert best == {str(survey / "north/IMG_2.jpg"), str(survey / "north/IMG_3.jpg")}


@pytest.mark.parametrize(
    ("layout", "options", "expected"),
    [
        (
            {"fox/a.jpg": A, "fox/deep/b.JPG": B, "moss/c.jpg": C, ".trash/d.jpg": C},
            {"level": 1},
            CLASSES,
        ),
        ({"train/fox/a.jpg": A, "val/fox/b.jpg": B, "val/moss/c.jpg": C}, {}, CLASSES),
        ({"fox/a.jpg": A, "not_fox/b.jpg": B}, {}, YES_AND_NO),
        ({"Yes/a.jpg": A, "No/b.jpg": B}, {"concept": "fox"}, YES_AND_NO),
        ({"a.jpg": A, "b.jpg": B}, {"concept": "fox"}, {"fox": CLASSES["fox"]}),
    ],
)
def test_class_folders_of_copies(photos, survey, tmp_path, marks_of, layout, options, expected):
    for name, original in layout.items():
        (tmp_path / "classes" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(survey / original, tmp_path / "classes" / name)
    photos.import_labels(tmp_path / "classes", **options)
    assert marks_of(photos) == expected


def test_an_indexed_folder_as_class_folders(photos, survey):
    report = photos.import_labels(survey)
    assert (report.added, report.concepts) == (13, ["north", "other", "south"])
    with pytest.raises(InvalidInputError, match="outside any class folder"):
        photos.import_labels(survey / "north")


def logged(photos):
    return [(mark.relevant, mark.author, mark.time[:16]) for mark in photos._store.marks.log()]


def test_a_log_is_stored_in_the_order_of_its_times(photos, write):
    rows = f"14/03/2024 10:00,bo,7,{A},no\n01/03/2024 09:00,ann,7,{A},1\n"
    photos.import_log(write("Time,User,Search,Image,Relevant\n" + rows))
    assert logged(photos) == [(True, "ann", "2024-03-01T09:00"), (False, "bo", "2024-03-14T10:00")]
    assert photos.concepts() == []


@pytest.mark.parametrize("time", ["", "2024-03-01"])
def test_a_log_that_has_grown_adds_only_its_new_rows(photos, write, time):
    rows = [f"1,{A},yes", f"1,{A},no", f"2,{A},yes", f"1,{A},yes"]
    lines = ["search,image,relevant,time\n", *(f"{row},{time}\n" for row in rows)]
    counts = [photos.import_log(write("".join(lines[:n]))).added for n in (4, 4, 5, 5)]
    assert counts == [3, 0, 1, 0]
    assert [relevant for relevant, _, _ in logged(photos)] == [True, False, True, True]


def test_an_older_log_never_overrules_a_later_mark(photos, write, marks_of):
    photos.import_labels(write(f"image,fox\n{A},1\n"))
    photos.import_log(
        write(f"concept,image,relevant,time\nfox,{A},no,2020-01-01\nfox,{B},no,2020-01-01\n")
    )
    assert marks_of(photos) == YES_AND_NO


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"search,image,relevant\n1.23E+15,{A},1\n", "spreadsheet has rounded"),
        (f"image,relevant\n{A},1\n", "no column named 'search'"),
        (f"search,image,relevant\n,{B},1\n", "line 2: .*needs its search"),
        (f"search,image,relevant\n1,{B},2\n", "line 2: '2' .* neither yes nor no"),
        (f"search,image,relevant,time\n1,{A},1,01/02/2024\n", "line 2: .*day or the month first"),
        (f"search,image,relevant\n1,{A},1\n1,gone,1\n", r"'gone' \(line 3\)"),
    ],
)
def test_a_doubtful_log_is_refused_whole(photos, write, text, message):
    with pytest.raises((InvalidInputError, NotFoundError), match=message):
        photos.import_log(write(text))
    assert logged(photos) == []
