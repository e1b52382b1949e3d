"""The jobs that name a path on the server, which only the person who started it may do."""

import secrets
from pathlib import Path
from typing import Annotated, Literal, cast

from fastapi import APIRouter, Query

from rarefind import Collection, ImportReport
from rarefind.errors import ConflictError
from rarefind.exchange.imports import (
    ImportInfo,
    ImportOptions,
    ImportQuestionError,
    Question,
    UndoReport,
)
from rarefind.indexing.regions import TileCost
from rarefind.indexing.upkeep import RelinkReport
from rarefind.web import schemas
from rarefind.web.background import JobState
from rarefind.web.disk import Directory, read_directory
from rarefind.web.imports import Import, Kind, run_import
from rarefind.web.routes.common import OWNER_ONLY, Photos, Server

router = APIRouter(tags=["For the server's owner"], dependencies=OWNER_ONLY)


class NewFolder(schemas.Folder):
    tiles: bool = False


class Move(schemas.Folder):
    to: schemas.ServerPath


class NewImport(schemas.Request):
    kind: Kind
    path: schemas.ServerPath
    ids: schemas.ServerPath | None = None
    """For vectors: the file that names their rows."""
    by: schemas.Name | None = None
    min_confidence: schemas.Fraction | None = None
    start_concepts: bool = False
    """For boxes: make a concept, unmarked, for each detected name."""
    concept: schemas.Name | None = None
    """For labels and concept files: the name of the concept."""
    # The rest answer a preview's questions.
    column: list[schemas.Name] | schemas.Name | None = None
    answers: list[schemas.Name] | schemas.Name | None = None
    separator: schemas.Name | None = None
    image_column: schemas.Name | None = None
    sheet: schemas.Name | None = None
    level: int | None = None
    keywords: schemas.Name | None = None
    sequences: Literal["all", "none"] | None = None
    match: Literal["names", "paths"] | None = None

    def order(self) -> Import:
        fields = dict(self)
        options = {name: fields.pop(name) for name in ImportOptions.__optional_keys__}
        return cast(Import, fields | {"options": options})


class Asked(schemas.Reply):
    question: Question
    """Send the request again with a choice's option and value."""


class Undo(schemas.Request):
    preview: bool = False


class Backup(schemas.Request):
    path: schemas.ServerPath


@router.get("/disk")
def list_directory(folder: Annotated[schemas.ServerPath | None, Query()] = None) -> Directory:
    """What a folder of the server holds. The default is the home folder."""
    return read_directory(Path(folder or Path.home()))


@router.post("/indexed-folders", status_code=202)
def add_folder(server: Server, wanted: NewFolder) -> JobState:
    """Index a folder, now and at each start, or add tiles to one."""
    server.photos.add_folder(wanted.folder, tiles=wanted.tiles)
    server.background.indexing.start(folders=None, again=True)
    return server.background.indexing.state


@router.post("/indexed-folders/tile-cost")
def get_tile_cost(photos: Photos, wanted: schemas.Folder) -> TileCost:
    """What adding tiles to a folder's indexed pictures would take."""
    return photos.tile_cost(wanted.folder)


@router.post("/indexed-folders/relink")
def relink_folder(server: Server, move: Move) -> RelinkReport:
    """Say that a folder is now somewhere else."""
    with server.background.indexing_paused():
        return server.photos.relink(move.folder, move.to)


@router.post("/indexed-folders/drop")
def drop_folder(server: Server, wanted: schemas.Folder) -> int:
    """Take a folder's images out, and count them. Their files and marks stay."""
    with server.background.indexing_paused():
        return server.photos.drop(wanted.folder)


@router.post("/imports/preview")
def preview_import(photos: Photos, wanted: NewImport) -> ImportReport | Asked:
    """What an import would do, or what it has to know first. It passes over unknown images."""
    try:
        return run_import(photos, wanted.order(), preview=True)
    except ImportQuestionError as error:
        return Asked(question=error.question)


@router.get("/imports")
def list_imports(photos: Photos) -> list[ImportInfo]:
    """Every import that changed anything, oldest first."""
    return photos.imports()


@router.post("/imports/{number}/undo")
def undo_import(photos: Photos, number: int, wanted: Undo) -> UndoReport:
    """Take an import back, or say what that would do."""
    return photos.undo_import(number, preview=wanted.preview)


@router.post("/imports", status_code=202)
def start_import(server: Server, wanted: NewImport) -> JobState:
    """Import a file or class folders. /activity tells what comes of it."""
    if not server.background.importing.start(wanted=wanted.order()):
        raise ConflictError("Another import is under way. Try again when it has finished.")
    return server.background.importing.state


@router.post("/restore", status_code=202)
def restore(server: Server, backup: Backup) -> None:
    """Serve a backup in the collection's place, which is kept beside it. The server restarts."""
    with server.background.indexing_paused():
        if server.photos.is_being_indexed:
            raise ConflictError("A command is indexing. Try again when it has finished.")
        restored = server.photos.path.with_name(f"restored-{secrets.token_hex(4)}.rarefind")
        Collection.restore(backup.path, restored).close()
    server.switch_to(restored)
