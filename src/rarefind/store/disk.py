"""What the store needs of the file system: whole files, durable names and a local drive."""

import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import psutil
from numpy.typing import NDArray

from rarefind.errors import StorageError
from rarefind.store.database import storage_error

_NETWORK_FILE_SYSTEMS = frozenset(
    {"9p", "afpfs", "afs", "beegfs", "ceph", "cifs", "davfs", "gcsfuse", "glusterfs", "gpfs"}
    | {"lustre", "nfs", "nfs4", "rclone", "s3fs", "smb3", "smbfs", "sshfs", "webdav"}
)


def refuse_network_drive(folder: Path) -> None:
    """SQLite's locks and shared memory do not hold across machines, so marks could be lost."""
    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    # Of several mounts on one point, the last one is in force.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    is_remote = mount is not None and (
        mount.fstype.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS
        or "remote" in mount.opts.split(",")
    )
    if is_remote or folder.drive.startswith("\\\\"):
        raise StorageError(
            f"{folder} is on a network drive, where SQLite cannot keep marks safe. "
            "Keep the collection on a local disk; the pictures can stay where they are."
        )


def sync_directory(directory: Path) -> None:
    """Make the names in `directory` survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Shelf:
    """A folder of named files, each replaced whole by a rename."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def replacing(self, name: str, *, durable: bool = True) -> Iterator[BinaryIO]:
        """Write the file `name`. Readers see the old one until the block ends without error."""
        path = self.folder / name
        draft = path.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
        except OSError as error:
            raise storage_error(self.folder.parent, error) from error
        finally:
            draft.unlink(missing_ok=True)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes() or None
        except FileNotFoundError:
            return None

    def stamp(self, name: str) -> tuple[int, int] | None:
        """Changes whenever the file is replaced."""
        try:
            status = (self.folder / name).stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns

    def try_to_write(self, name: str, content: bytes) -> None:
        """Keep something that is cheap to make again, if the disk allows."""
        with suppress(StorageError), self.replacing(name, durable=False) as file:
            file.write(content)

    def save_arrays(self, name: str, arrays: dict[str, Any]) -> None:
        with self.replacing(f"{name}.npz") as file:
            np.savez(file, allow_pickle=False, **arrays)

    def load_arrays(self, name: str) -> dict[str, NDArray[Any]] | None:
        """The arrays saved as `name`, or None if there are none or they are damaged."""
        try:
            with (self.folder / f"{name}.npz").open("rb") as file:
                return dict(np.load(file, allow_pickle=False))
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
            return None

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
