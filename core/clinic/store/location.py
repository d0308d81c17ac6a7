"""Check and prepare the folder in which a store is kept."""

import os
from pathlib import Path

import psutil

from posterior_pole.errors import StoreError
from posterior_pole.home import PRIVATE, VARIABLE

NETWORK_FILE_SYSTEMS = {
    *("afpfs", "afs", "beegfs", "ceph", "cifs", "davfs", "glusterfs", "gpfs", "gvfsd-fuse", "lustre"),
    *("nfs", "nfs4", "rclone", "s3fs", "smb3", "smbfs", "sshfs", "webdav"),
}


def require_local_disk(folder: Path) -> None:
    """Refuse a network share, because SQLite's log needs memory that all its users share."""
    if _is_on_network(folder.resolve()):
        raise StoreError(
            f"{folder.parent}: it is on a network share, where the database can be damaged; copy the folder "
            f"to a disk of this computer, and set {VARIABLE} to the copy"
        )


def make_private(folder: Path) -> None:
    """Create the folder if need be, and shut other accounts out of it, as a restored copy may not."""
    folder.parent.mkdir(mode=PRIVATE, parents=True, exist_ok=True)
    folder.mkdir(mode=PRIVATE, exist_ok=True)
    if os.name == "posix" and folder.stat().st_mode & 0o077:
        folder.chmod(PRIVATE)


def _is_on_network(folder: Path) -> bool:
    if folder.drive.startswith("\\\\"):  # Windows resolves a mapped drive to \\server\share.
        return True
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    # The innermost mount holds the folder. Of two at one place, the later hides the earlier.
    mounts.sort(key=lambda mount: len(mount.mountpoint))
    return bool(mounts) and mounts[-1].fstype.removeprefix("fuse.") in NETWORK_FILE_SYSTEMS
