"""Every command that the guides show, on made-up pictures."""

import glob
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.pictures import save_picture
from tests.web.helpers import RAREFIND

GUIDES = Path(__file__).parents[2] / "docs" / "guides"


def commands_in(guide):
    blocks = re.findall(r"```sh\n(.*?)```", guide.read_text(encoding="utf-8"), re.DOTALL)
    for line in "".join(blocks).splitlines():
        _, *words = shlex.split(line, comments=True)
        yield [each for word in words for each in sorted(glob.glob(word)) or [word]]


def set_up(folder):
    for number in range(1, 9):
        for place, station in enumerate(["north", "south"]):
            path = folder / "survey" / station / f"IMG_{number:04}.JPG"
            save_picture(path, 10 * place + number, taken=f"2024:05:0{number} 12:00:00")
        for name in "line", "archive", "pool":
            save_picture(folder / name / f"{number:04}.jpg", number)
    rows = "".join(f"archive/{number:04}.jpg,maps\n" for number in range(1, 9))
    (folder / "catalogue.csv").write_text("path,collection\n" + rows)
    (folder / "labels.csv").write_text("path,label\npool/0001.jpg,heron\npool/0002.jpg,heron\n")


def first_verdict(words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*RAREFIND, *words], **pipes) as process:
        try:
            assert any("Watching" in line for line in process.stderr)
            save_picture(Path("line", "0009.jpg"), 9)
            return process.stdout.readline()
        finally:
            process.kill()


@pytest.mark.parametrize("guide", sorted(GUIDES.glob("*.md")), ids=lambda path: path.stem)
def test_a_guides_commands_do_its_job(guide, rarefind, tmp_path, monkeypatch):
    set_up(tmp_path)
    monkeypatch.chdir(tmp_path)
    for words in commands_in(guide):
        if "--watch" in words:
            assert '"verdict"' in first_verdict(words)
            continue
        result = rarefind(*words)
        assert not result.code, (words, result.err)
        if "--to" in words:
            assert Path(words[words.index("--to") + 1]).exists()
    assert (tmp_path / "collection").exists()


def test_every_link_in_the_docs_leads_somewhere():
    root = GUIDES.parents[1]
    for page in [root / "README.md", root / "CHANGELOG.md", *root.glob("docs/**/*.md")]:
        links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
        for name, anchor in links:
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
                slugs = [
                    re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
                ]
                assert anchor in slugs, (page.name, name, anchor)
