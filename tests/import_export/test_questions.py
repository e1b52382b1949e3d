"""Where a source's meaning is not certain, the import asks, and an option answers."""

import json
import shutil

import pytest
import xlsxwriter

from rarefind.exchange.imports import ImportQuestionError

A, B, C = "north/IMG_1.jpg", "south/IMG_1.jpg", "other/007.jpg"
YES_AND_NO = {"fox": {A: True, B: False}}
BOTH = {"fox": {A: True, B: True}}


@pytest.fixture
def answer(photos, marks_of):
    """Give each answer only once it has been asked for, and return the marks."""

    def answer(source, answers):
        given = {}
        for option, value in answers.items():
            with pytest.raises(ImportQuestionError) as asked:
                photos.import_labels(source, **given)
            offered = [(each.option, each.value) for each in asked.value.question.choices]
            for each in value if isinstance(value, list) else [value]:
                assert (option, None if option == "concept" else each) in offered
            assert "--" not in str(asked.value)
            assert photos.imports() == []
            given[option] = value
        photos.import_labels(source, **given)
        return marks_of(photos)

    return answer


@pytest.mark.parametrize(
    ("text", "answers", "expected"),
    [
        (f"file,label\n{A},1\n{B},0\n", {"concept": "fox"}, YES_AND_NO),
        (f"file\n{A}\n{B}\n", {"concept": "fox"}, BOTH),
        (f"file,species,ok\n{A},fox,yes\n{B},fox,no\n", {"answers": "ok"}, YES_AND_NO),
        (f"file,species,night\n{A},fox,yes\n{B},fox,no\n", {"answers": "none"}, BOTH),
        (
            f"file,Tier,Zahl\n{A},fox,3\n{B},fox,0\n",
            {"column": "Tier", "answers": "Zahl"},
            YES_AND_NO,
        ),
        (f"file,Tier,sharp\n{A},fox,true\n{B},fox,true\n", {"column": "Tier"}, BOTH),
        (f"file,class,species\n{A},Mammalia,fox\n{B},Mammalia,fox\n", {"column": "species"}, BOTH),
        (f"file,fox,reviewed\n{A},1,1\n{B},0,1\n", {"answers": "fox"}, YES_AND_NO),
        (
            f"file,fox,owl,hour\n{A},2,,5\n{B},0,3,6\n",
            {"answers": ["fox", "owl"]},
            YES_AND_NO | {"owl": {B: True}},
        ),
        (f"file,label,conf\n{A},fox,0.9\n{B},fox,0.4\n", {"column": "label"}, BOTH),
        (f"file,label,conf\n{A},fox,93\n{B},fox,40\n", {"column": "label"}, BOTH),
        (f"file,class\n{A},yes\n{B},no\n", {"concept": "fox"}, YES_AND_NO),
        (
            f"file,species,label\n{A},fox,0\n{B},owl,1\n",
            {"answers": "none"},
            {"fox": {A: True}, "owl": {B: True}},
        ),
        (f"File,DeleteFlag,Dark\n{A},false,true\n", {"answers": "Dark"}, {"Dark": {A: True}}),
        (f"file,label\n{A},fox; owl\n", {"separator": ";"}, {"fox": {A: True}, "owl": {A: True}}),
        (f'file,label\n{A},"fox, young"\n', {"separator": "none"}, {"fox, young": {A: True}}),
        (f"left,right,label\n{A},{B},fox\n", {"image_column": "right"}, {"fox": {B: True}}),
        ("file,label\n/srv/site9/007.jpg,fox\n", {"match": "names"}, {"fox": {C: True}}),
    ],
)
def test_a_table_in_doubt(answer, write, text, answers, expected):
    assert answer(write(text), answers) == expected


@pytest.mark.parametrize(
    ("layout", "answers", "expected"),
    [
        ({"StationA/fox/a.jpg": A, "StationB/fox/b.jpg": B}, {"level": 2}, BOTH),
        ({"fox/2023/a.jpg": A, "fox/b.jpg": B}, {"level": 1}, BOTH),
        ({"CAM01/a.jpg": A}, {"level": 1}, {"CAM01": {A: True}}),
        ({"yes/a.jpg": A, "no/b.jpg": B}, {"concept": "fox"}, YES_AND_NO),
    ],
)
def test_folders_in_doubt(answer, survey, tmp_path, layout, answers, expected):
    for name, original in layout.items():
        (tmp_path / "sorted" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(survey / original, tmp_path / "sorted" / name)
    assert answer(tmp_path / "sorted", answers) == expected


@pytest.mark.parametrize(("field", "answers"), [("fox", {}), ("choice", {"concept": "fox"})])
def test_label_studios_yes_and_no_are_answers(answer, write, field, answers):
    tasks = [
        {"data": {"image": image}, "annotations": [{"result": [result]}]}
        for image, word in ((A, "Yes"), (B, "No"))
        for result in [{"from_name": field, "value": {"choices": [word]}}]
    ]
    assert answer(write(json.dumps(tasks), "tasks.json"), answers) == YES_AND_NO


def test_a_workbook_with_two_tables(answer, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("About").write_column(0, 0, ["A survey", "by us"])
        for year, name in ("2023", "owl"), ("2024", "fox"):
            sheet = book.add_worksheet(year)
            sheet.write(0, 0, f"Survey {year}")
            rows = [("File", "Species", "Count"), (A, name, 2), (B, name, 0), ("Total", "", 2)]
            for number, row in enumerate(rows, 2):
                sheet.write_row(number, 1, row)
    assert answer(tmp_path / "book.xlsx", {"sheet": "2024"}) == YES_AND_NO


def test_labels_of_a_whole_sequence(answer, write):
    document = """{"categories": [{"id": 1, "name": "fox"}],
        "images": [{"id": "a", "file_name": "north/IMG_1.jpg"}],
        "annotations": [{"image_id": "a", "category_id": 1, "sequence_level_annotation": true}]}"""
    assert answer(write(document, "traps.json"), {"sequences": "all"}) == {"fox": {A: True}}
