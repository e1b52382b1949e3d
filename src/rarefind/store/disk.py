"""What the store needs of the file system: durable names and a local drive."""

import os
from pathlib import Path

import psutil

from rarefind.errors import StorageError

_NETWORK_FILE_SYSTEMS = frozenset(
    {"9p", "afpfs", "afs", "beegfs", "ceph", "cifs", "davfs", "gcsfuse", "glusterfs", "gpfs"}
    | {"lustre", "nfs", "nfs4", "rclone", "s3fs", "smb3", "smbfs", "sshfs", "webdav"}
)


def is_on_network_drive(folder: Path) -> bool:
    if os.name == "nt":  # Listing the drives would wait for each one that is disconnected.
        return folder.resolve().drive.startswith("\\\\")  # A mapped drive resolves to its share.
    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    # Of several mounts on one point, the last one is in force.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return mount is not None and mount.fstype.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS


def refuse_network_drive(folder: Path) -> None:
    """SQLite's locks and shared memory do not hold across machines, so marks could be lost."""
    if is_on_network_drive(folder):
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
