import errno
import io
import os
import shutil
from contextlib import suppress
from datetime import datetime
from xml.etree import ElementTree

import pyarrow as pa
import pytest
from python_calamine import CalamineWorkbook

from rarefind.common import atomic
from rarefind.errors import InvalidInputError
from rarefind.exchange.formats import xlsx_export
from rarefind.exchange.formats.writing import write_table
from rarefind.exchange.formats.xmp import with_keywords

A = "north/IMG_1.jpg"
SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><!-- mine -->
<r:Description r:about="uuid:1" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:lr="http://ns.adobe.com/lightroom/1.0/">
<dc:subject><r:Bag><r:li>Places</r:li><r:li>Brest</r:li><r:li>marée</r:li></r:Bag></dc:subject>
<lr:hierarchicalSubject><r:Bag><r:li>Places|Brest</r:li></r:Bag></lr:hierarchicalSubject>
</r:Description></r:RDF></x:xmpmeta>"""


@pytest.fixture
def fox(photos, survey):
    search = photos.search(like=survey / A).save("fox")
    search.mark(yes=survey / A)
    return search


def sheet(file):
    return (
        CalamineWorkbook.from_object(file)
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )


def test_a_workbook_has_dates_and_numbers(fox, survey, tmp_path):
    fox.export(tmp_path / "fox.xlsx", marked=True)
    row = dict(zip(*sheet(tmp_path / "fox.xlsx"), strict=True))
    assert [row[name] for name in ("path", "probability", "mark", "date")] == [
        str(survey / A),
        1,
        "yes",
        datetime(2024, 5, 1, 6),
    ]


def test_text_stays_text_in_a_workbook():
    texts = ["=1+1", "{=A1}", "007", "1e5", "http://example.org", "é <b>", "<r><t>x</t></r>"]
    early = pa.array([datetime(1899, 1, 1)] * len(texts), pa.timestamp("s"))
    write_table([pa.table({"=name": texts, "date": early})], file := io.BytesIO(), "xlsx")
    file.seek(0)
    assert sheet(file) == [["=name", "date"], *([text, "1899-01-01 00:00:00"] for text in texts)]


@pytest.mark.parametrize("cells", [["a"] * 3, ["a" * 40_000]])
def test_what_a_sheet_cannot_hold_is_refused(monkeypatch, cells):
    monkeypatch.setattr(xlsx_export, "MOST_ROWS", 2)
    with pytest.raises(InvalidInputError, match="cannot hold"):
        write_table([pa.table({"name": cells})], io.BytesIO(), "xlsx")


def listed(sidecar, name):
    return [item.text for item in ElementTree.fromstring(sidecar).iterfind(f".//{{*}}{name}/*/*")]


@pytest.mark.parametrize("name", ["IMG_1.jpg.xmp", "IMG_1.XMP"])
def test_a_sidecar_keeps_what_the_existing_one_holds(fox, survey, tmp_path, name):
    (survey / "north" / name).write_text(SIDECAR, "utf-8")
    fox.export(tmp_path / "out", format="xmp", marked=True)
    new = (tmp_path / f"out/survey/{A}.xmp").read_bytes()
    assert listed(new, "subject") == ["Places", "Brest", "marée", "fox"]
    assert listed(new, "hierarchicalSubject") == ["Places|Brest", "fox"]
    assert listed(new, "TagsList") == ["Places/Brest", "marée", "fox"]
    assert b'xmp:Rating="4"' in new
    assert new.count(b'about="uuid:1"') == 2
    assert with_keywords(new, ["fox"]) == new


def test_real_sidecars_lose_nothing(data):
    def facts(sidecar):
        return {
            (each.tag, (each.text or "").strip(), *sorted(each.items()))
            for each in ElementTree.fromstring(sidecar).iter()
        }

    paths = list((data / "other-tools/xmp").iterdir())
    for old in (path.read_bytes() for path in paths):
        new = with_keywords(old, ["fox"])
        assert facts(old) <= facts(new)
        assert listed(new, "TagsList") == [*listed(old, "subject"), "fox"]
    assert paths


@pytest.mark.parametrize(
    "content", [SIDECAR[:-20], "<a/>", '<!DOCTYPE a [<!ENTITY b "c">]>' + SIDECAR]
)
def test_a_sidecar_that_cannot_be_read_gets_no_replacement(fox, survey, tmp_path, content):
    (survey / f"{A}.xmp").write_text(content, "utf-8")
    fox.mark(yes=survey / "south/IMG_1.jpg")
    report = fox.export(tmp_path / "out", format="xmp", marked=True)
    assert (report.count, [path for path, _ in report.skipped]) == (1, [str(survey / A)])
    assert not (tmp_path / f"out/survey/{A}.xmp").exists()


def test_no_sidecar_is_written_while_the_existing_one_cannot_be_seen(fox, survey, tmp_path):
    fox.mark(yes=survey / "south/IMG_1.jpg")
    shutil.rmtree(survey / "north")
    assert len(fox.export(tmp_path / "out", format="xmp", marked=True).skipped) == 1


def refuse(*_):
    raise OSError(errno.EINVAL, "A required privilege is not held by the client")


def test_links_are_hard_where_symbolic_ones_need_a_privilege(fox, survey, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "symlink", refuse)
    fox.export(tmp_path / "out", format="links", marked=True)
    assert (tmp_path / "out/IMG_1.jpg").samefile(survey / A)
    monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(InvalidInputError, match="Export copies"):
        fox.export(tmp_path / "other", format="links", marked=True)


@pytest.mark.parametrize(("refusals", "expected"), [(3, "new"), (99, "old")])
def test_a_rename_waits_for_a_virus_scanner(tmp_path, monkeypatch, refusals, expected):
    pauses, replace, path = [], os.replace, tmp_path / "file"

    def held(*paths):
        if len(pauses) < refusals:
            error = PermissionError(errno.EACCES, "The file is used by another process")
            error.winerror = 32
            raise error
        replace(*paths)

    monkeypatch.setattr(os, "replace", held)
    monkeypatch.setattr(atomic.time, "sleep", pauses.append)
    path.write_text("old")
    with suppress(PermissionError), atomic.drafting(path) as draft:
        draft.write_text("new")
    assert [each.read_text() for each in tmp_path.iterdir()] == [expected]
