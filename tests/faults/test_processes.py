"""What only shows in real processes: first runs, kills, settings and moving house."""

import json
import socket
import sqlite3
import stat
import time
import urllib.request
import zipfile
from contextlib import closing, suppress

import psutil

from tests.cast import REFUND_QUESTION, REFUNDS
from tests.install import Install


def count(install, rows):
    with closing(sqlite3.connect(install.folder / "footnote.sqlite3")) as database:
        return database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


def test_serve_prepares_its_folder_prints_a_setup_link_and_loads_no_torch(tmp_path):
    install = Install(tmp_path / "new")
    with install.serving() as server:
        link = server.stdout.readline().split()[-1]
        assert link.startswith(f"{server.url}/join/")
        with urllib.request.urlopen(link) as page:
            assert page.status == 200
        process = psutil.Process(server.pid)
        assert {each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"} == {"127.0.0.1"}
        assert not [each.path for each in process.memory_maps() if "/torch/" in each.path]
        assert "Choose another" in install.run("serve", "--port", server.url.rpartition(":")[2], status=1).stderr
    assert stat.S_IMODE((install.folder / "secret_key").stat().st_mode) == 0o600


def test_a_bad_setting_in_the_settings_file_is_named(tmp_path):
    (tmp_path / "settings.env").write_text("\ufeff# saved by Notepad\r\nFOOTNOTE_PUBLIC_URL=help.acme.example\r\n")
    assert "FOOTNOTE_PUBLIC_URL must be a URL" in Install(tmp_path).run("doctor", status=1).stderr


def test_a_killed_import_is_taken_over_with_no_chunk_doubled(tmp_path):
    (tmp_path / "kb").mkdir()
    for n in range(150):
        (tmp_path / "kb" / f"{n}.md").write_text(f"# Note {n}\n\n" + f"Desk {n} handles parcels and refunds. " * 15)
    install = Install(tmp_path / "data")
    with install.start("ingest", tmp_path / "kb", "--tenant", "acme") as killed:
        while killed.poll() is None:
            with suppress(sqlite3.Error):
                if (install.folder / "index").exists() and count(install, "jobs_job WHERE holder != ''"):
                    break
            time.sleep(0.005)
        killed.kill()
    assert count(install, "jobs_job")
    with closing(sqlite3.connect(install.folder / "footnote.sqlite3")) as database, database:
        database.execute("UPDATE jobs_job SET lease_until = '2999-01-01' WHERE holder != ''")  # waiting cannot help
    install.run("ingest", tmp_path / "kb", "--tenant", "acme")
    assert (count(install, "documents_chunk"), count(install, "jobs_job")) == (150, 0)
    install.run("doctor")


def test_a_backup_restores_whole_under_another_key(tmp_path):
    (tmp_path / "refunds.md").write_text(REFUNDS)
    old, new, backup = Install(tmp_path / "old"), Install(tmp_path / "new"), tmp_path / "backup.zip"
    old.run("ingest", tmp_path / "refunds.md", "--tenant", "acme")
    old.run("invite", "agent@acme.example", "--tenant", "acme")
    old.run("ask", REFUND_QUESTION, "--tenant", "acme")
    old.run("invite", "leaver@acme.example", "--tenant", "acme")
    old.run("erase", "--tenant", "acme", "--member", "leaver@acme.example")
    old.run("backup", backup)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "not empty" in old.run("restore", backup, status=1).stderr

    (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-200])
    assert "Nothing was restored" in new.run("restore", tmp_path / "cut.zip", status=1).stderr
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        Install(new.folder, SEARCH_URL=f"http://127.0.0.1:{unheard.getsockname()[1]}").run("restore", backup, status=1)
    new.run("restore", backup)
    new.run("backup", tmp_path / "again.zip")
    assert (
        "five working days"
        in new.json("ask", REFUND_QUESTION, "--tenant", "acme", "--user", "agent@acme.example")["answer"]
    )
    with zipfile.ZipFile(backup) as first, zipfile.ZipFile(tmp_path / "again.zip") as second:
        differing = {name for name in first.namelist() if first.read(name) != second.read(name)}
        last_ids = [json.loads(each.read("manifest.json"))["last_ids"]["tenants_member"] for each in (first, second)]
    assert last_ids == [3, 3], "the leaver's id is not handed out again"
    assert differing == {"manifest.json", "tables/documents.searchindex.jsonl", "tables/jobs.stagetotal.jsonl"}
