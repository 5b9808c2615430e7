"""What differs between the places where files are kept: systems, drives and folders."""

import os
import re
import secrets
import sys
from contextlib import suppress
from pathlib import Path

_EXTENDED, _EXTENDED_UNC = "\\\\?\\", "\\\\?\\UNC\\"
# Windows stops at 259 characters. The rest is room for a draft's name, or a side file's suffix.
_LONGEST_PLAIN = 190
_DRIVE_REMOTE = 4
_NETWORK_FILE_SYSTEMS = re.compile(
    r"nfs4?|cifs|smb(3|fs)|afpfs|afs|(web)?dav(fs)?|ceph|lustre|gpfs|beegfs|9p"
    r"|fuse\.(sshfs|rclone|glusterfs|s3fs|gvfsd-fuse)"
)
_SYNCHRONISED_NAMES = {
    r"OneDrive( ?- ?.+)?": "OneDrive",
    r"Dropbox( \(.+\))?": "Dropbox",
    r"Google ?Drive(-.+)?|My Drive|Shared drives|\.shortcut-targets-by-id": "Google Drive",
    r"iCloud ?Drive|Mobile Documents": "iCloud",
    r"Box Sync|Box-Box": "Box",
    r"Nextcloud": "Nextcloud",
    r"ownCloud": "ownCloud",
    r"CloudStorage": "a cloud service",
}
_SYNCHRONISED_MARKS = {
    ".dropbox.cache": "Dropbox",
    ".stfolder": "Syncthing",
    ".nextcloudsync.log": "Nextcloud",
    ".849C9593-D756-4E56-8D6E-42412F2A707B": "OneDrive",  # also in a SharePoint library
}


def long_path(path: str | os.PathLike[str], *, always: bool = False) -> Path:
    """The same path, in the form that lifts Windows' limit on length if it comes near that.

    Give `always` for a folder whose contents may lie deep. Show and store only `plain_path`.
    """
    if sys.platform != "win32":
        return Path(path)
    whole = os.path.abspath(plain_path(path))  # noqa: PTH100 (this form allows no "..")
    return Path(extended(whole) if always or len(whole) > _LONGEST_PLAIN else path)


def extended(whole: str) -> str:
    return _EXTENDED_UNC + whole[2:] if whole.startswith("\\\\") else _EXTENDED + whole


def plain_path(path: str | os.PathLike[str]) -> Path:
    """Undo `long_path`."""
    text = os.fspath(path)
    if text.startswith(_EXTENDED_UNC):
        return Path("\\\\" + text.removeprefix(_EXTENDED_UNC))
    return Path(text.removeprefix(_EXTENDED))


def can_write_in(folder: Path) -> bool:
    """On Windows it tries a file, since `os.access` is true of every folder there."""
    if sys.platform != "win32":
        return os.access(folder, os.W_OK)
    flags = os.O_CREAT | os.O_EXCL | os.O_WRONLY | os.O_TEMPORARY
    try:
        os.close(os.open(long_path(folder / f".{secrets.token_hex(6)}"), flags))
    except OSError:
        return False
    return True


def can_write(file: Path) -> bool:
    """Only on Windows is it opened: elsewhere, closing it would drop this process's locks."""
    if sys.platform != "win32":
        return os.access(file, os.W_OK)
    try:
        os.close(os.open(long_path(file), os.O_RDWR))
    except OSError:
        return False
    return True


def place_warning(study: Path) -> str:
    """Why a study's file is at risk where it is; empty if it is not. It names no path."""
    study = plain_path(study.resolve())
    if service := _synchronised_by(study):
        return (
            f"This study is in a folder that {service} synchronises, which can damage it or split "
            "it into two copies. Close it and move it to a folder that is not synchronised. To "
            "share the work, use packets or a PostgreSQL server."
        )
    if _is_on_network(study):
        return (
            "This study is on a network drive. It can be damaged if two computers open it at once, "
            "or if the connection drops. Close it and move it to this computer's own disk. To "
            "share the work, use packets or a PostgreSQL server."
        )
    return ""


def _synchronised_by(path: Path) -> str:
    for folder in path.parents:
        for pattern, service in _SYNCHRONISED_NAMES.items():
            if re.fullmatch(pattern, folder.name, re.IGNORECASE):
                return service
        for mark, service in _SYNCHRONISED_MARKS.items():
            if os.path.lexists(folder / mark):
                return service
    return ""


def _is_on_network(path: Path) -> bool:
    if sys.platform == "win32":
        import ctypes

        is_mapped = ctypes.windll.kernel32.GetDriveTypeW(path.anchor) == _DRIVE_REMOTE
        return path.drive.startswith("\\\\") or is_mapped
    import psutil

    with suppress(OSError, ValueError):  # as where /proc is not mounted
        kinds = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
        nearest = next((folder for folder in path.parents if folder in kinds), None)
        return bool(nearest and _NETWORK_FILE_SYSTEMS.fullmatch(kinds[nearest]))
    return False
