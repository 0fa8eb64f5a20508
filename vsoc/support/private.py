"""This module finds and makes folders that no other user can change, which are safe for code."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path


def is_private(status: os.stat_result) -> bool:
    """Return whether only this user, or root, can write to the file or folder."""
    return status.st_uid in (os.geteuid(), 0) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def is_private_folder(folder: Path) -> bool:
    """Return whether others can neither write in a folder nor replace it, once it exists.

    The path must have no links.
    """
    try:
        if not is_private(folder.lstat()) or folder.is_symlink():
            return False
    except OSError:
        pass  # it will be made private, or cannot be used at all
    return can_hold_private_folder(folder.parent)


def can_hold_private_folder(folder: Path) -> bool:
    """Return whether others cannot rename what we put in a folder, or any folder above.

    The path must have no links.
    """
    owners = os.geteuid(), 0, Path("/").stat().st_uid  # a user namespace gives root another number
    for each in (folder, *folder.parents):
        with suppress(OSError):
            status = each.stat()
            is_shared = status.st_mode & stat.S_IWOTH or (
                status.st_mode & stat.S_IWGRP and not _is_personal(status.st_gid, os.geteuid())
            )
            if status.st_uid not in owners or (is_shared and not status.st_mode & stat.S_ISVTX):
                return False
    return True


@cache
def _is_personal(group_id: int, user_id: int) -> bool:
    """Return whether a group has only the user of its name, as on systems whose umask is 002."""
    import grp
    import pwd

    try:
        user, group = pwd.getpwuid(user_id), grp.getgrgid(group_id)
    except KeyError:
        return False
    return user.pw_gid == group_id and {group.gr_name, *group.gr_mem} == {user.pw_name}


def temporary_root() -> Path:
    """Return the usual temporary folder, or a safer one if others could replace ours there."""
    import tempfile

    places = [Path(os.path.realpath(each)) for each in (tempfile.gettempdir(), "/tmp", "/var/tmp")]
    safe = (each for each in places if os.access(each, os.W_OK) and can_hold_private_folder(each))
    return next(safe, places[0])


def make_private_folder(folder: Path) -> None:
    """Make a folder and its missing parents private, whatever the umask allows to others."""
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)
