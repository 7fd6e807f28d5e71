"""The guard's real child, with a parser that fails as the file's name tells it to."""

import os
import sys
import time

from ingestion import guard_child
from ingestion.extract import extract


def faulty_extract(filename, data):
    hoard = []
    if filename == "crash.md":
        os.abort()
    if filename == "hang.md":
        print(os.getpid(), file=sys.stderr, flush=True)
        time.sleep(60)
    if filename == "print.md":
        print("noise", flush=True)
    while filename == "hoard.md" and len(hoard) < 20:
        hoard.append(b"x" * 50_000_000)
        time.sleep(0.03)
    return extract(filename, data)


if __name__ == "__main__":
    guard_child.extract = faulty_extract
    guard_child.main()
