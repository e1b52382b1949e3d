"""A whole collection in one zip file, and back. Pictures and the cache are left out."""

import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from rarefind.common.atomic import drafting
from rarefind.errors import ConflictError, InvalidInputError, StorageError
from rarefind.exchange.exports.target import Target, is_path, local_path, opened
from rarefind.exchange.formats.records import reading
from rarefind.exchange.formats.writing import writing
from rarefind.store import CATALOG_NAME, Store

_VECTOR_FILE = re.compile(r"(images|regions|views/[\w-]+)/\d+\.f16")


def write_backup(store: Store, to: Target, overwrite: bool) -> None:
    """Others may write meanwhile: the catalog is copied first, and vectors are only ever added."""
    with (
        opened(to, overwrite, durable=True) as file,
        zipfile.ZipFile(file, "w", strict_timestamps=False) as archive,
        # Beside the backup, since the collection's own disk may be the one that is full.
        tempfile.TemporaryDirectory(
            dir=local_path(to).parent if is_path(to) else None, ignore_cleanup_errors=True
        ) as scratch,
    ):
        store.database.copy_to(catalog := Path(scratch, CATALOG_NAME))
        archive.write(catalog, CATALOG_NAME, zipfile.ZIP_DEFLATED, compresslevel=1)
        for path in (*store.folder.glob("*/*.f16"), *store.folder.glob("views/*/*.f16")):
            archive.write(path, path.relative_to(store.folder))


def restore_backup(backup: Path, folder: Path) -> None:
    """Make a collection that appears whole or not at all, and never in the place of another."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConflictError(f"{folder} exists. Restore into a new folder, or move this one aside.")
    try:
        with reading(backup), zipfile.ZipFile(backup) as archive, writing(folder):
            members = [CATALOG_NAME, *filter(_VECTOR_FILE.fullmatch, archive.namelist())]
            size = sum(archive.getinfo(name).file_size for name in members)
            with drafting(folder, durable=True) as draft:
                if size > shutil.disk_usage(draft.parent).free:
                    raise StorageError(f"{folder} needs {size / 1e6:,.0f} MB, more than is free.")
                archive.extractall(draft, members)
                Store(draft, create=False).database.close()
                if folder.exists():
                    folder.rmdir()
    except zipfile.BadZipFile, zlib.error, EOFError, KeyError:
        raise InvalidInputError(f"{backup} is not a rarefind backup, or is damaged.") from None
