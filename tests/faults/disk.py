"""A small disk that really fills."""

import errno
import shutil
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "footnote-test", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("Mounting a tmpfs is not allowed here. It needs Linux and root.")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk, leaving=0):
    """Yield a function that takes up whatever room is left or has come free."""
    ballast = disk / "ballast"

    def fill():
        try:
            while True:
                file.write(bytes(2**16))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise

    try:
        with ballast.open("ab", buffering=0) as file:
            fill()
            file.truncate(ballast.stat().st_size - leaving)
            yield fill
    finally:
        ballast.unlink()
