"""Telling a full disk from other failures, whichever library met it."""

import errno
import shutil
import sqlite3

from django.conf import settings

DISK_FULL = "The server's disk is full. Nothing already saved is lost, and work goes on once an admin has made room."

_POSTGRESQL_DISK_FULL = "53100"
_NEXT_TO_NOTHING = 1024**2


def is_disk_full(error: BaseException | None) -> bool:
    while error is not None:
        if _says_full(error):
            return True
        error = error.__cause__ or error.__context__
    return False


def _says_full(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in {errno.ENOSPC, errno.EDQUOT}
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in {sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN}:  # all that SQLite says when its -shm file finds no room
        return shutil.disk_usage(settings.DATA_DIR).free < _NEXT_TO_NOTHING
    return code == sqlite3.SQLITE_FULL or getattr(error, "sqlstate", "") == _POSTGRESQL_DISK_FULL
