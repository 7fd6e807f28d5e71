"""The product's settings on a scratch folder. FOOTNOTE_TEST_*_URL puts the same tests on real servers."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("FOOTNOTE_") and not name.startswith("FOOTNOTE_TEST_")]:
    del os.environ[name]
for service in ["DATABASE", "SEARCH", "STORAGE"]:
    if url := os.environ.get(f"FOOTNOTE_TEST_{service}_URL"):
        os.environ[f"FOOTNOTE_{service}_URL"] = url
os.environ["FOOTNOTE_DATA_DIR"] = tempfile.mkdtemp(prefix="footnote-test-")
atexit.register(shutil.rmtree, os.environ["FOOTNOTE_DATA_DIR"], ignore_errors=True)

from assistant.settings import *  # noqa: E402, F403
from assistant.settings import DATA_DIR, DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}  # a file, so that threads lock as in real use
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
