"""The manual agrees with the code."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from assistant import environment
from assistant.cli import USAGE
from retrieval import models

ROOT = Path(__file__).parent.parent
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def documented_defaults():
    rows = re.findall(r"^\| `(FOOTNOTE_[^`]+)` \| (?:None|`([^`]+)`) \|", page("settings.md"), re.MULTILINE)
    return dict(rows)


@pytest.fixture
def defaults(monkeypatch, tmp_path):
    """Each setting that loading the settings asks for, with what holds when it is not set."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ["FOOTNOTE_DATA_DIR", "XDG_DATA_HOME", "XDG_CACHE_HOME"]:
        monkeypatch.delenv(name, raising=False)
    found = {"FOOTNOTE_DATA_DIR": runpy.run_path(environment.__file__)["DATA_DIR"]}

    def recording(name, default="", read=environment.text):
        found[name.replace("_ACME_", "_<TENANT>_")] = default.replace("help.example.com", "PUBLIC_HOST")
        return read(name, default)

    # Some settings are read only once these are set.
    openers = ["PUBLIC_URL", "SSO_ACME_ISSUER", "SSO_ACME_CLIENT_ID", "SSO_ACME_CLIENT_SECRET"]
    monkeypatch.setattr(environment, "_values", {f"FOOTNOTE_{name}": "https://help.example.com" for name in openers})
    monkeypatch.setattr(environment, "text", recording)
    loaded = runpy.run_path(str(ROOT / "assistant" / "settings.py"))
    filled_in_later = {
        "FOOTNOTE_MODELS_DIR": loaded["MODELS_DIR"],
        "FOOTNOTE_MULTILINGUAL": str(loaded["MULTILINGUAL"]).lower(),
        "FOOTNOTE_EMBEDDING_MODEL": models.DEFAULT_EMBEDDER,
        "FOOTNOTE_RERANKER_MODEL": models.DEFAULT_RERANKER,
    }
    return {
        name: str(default or filled_in_later.get(name, "")).replace(str(tmp_path), "~")
        for name, default in found.items()
    }


@pytest.mark.skipif(sys.platform != "linux", reason="The page gives Linux's folders.")
def test_the_settings_page_gives_exactly_the_settings_that_are_read_with_their_defaults(defaults):
    assert documented_defaults() == defaults


def test_no_page_or_source_file_names_a_setting_that_the_settings_page_lacks():
    sources = [file for package in ["assistant", "ingestion", "retrieval"] for file in (ROOT / package).rglob("*.py")]
    files = [*PAGES, *sources, *(ROOT / name for name in [".env.example", "docker-compose.yml", "Dockerfile"])]
    text = "\n".join(file.read_text("utf-8") for file in files)
    named = set(re.findall(r"\bFOOTNOTE_(?!TEST_|SSO_)[A-Z_]*[A-Z]\b", text))
    assert named - set(documented_defaults()) <= {"FOOTNOTE_PORT"}  # Kubernetes sets that one, and it is ignored


def test_every_command_is_in_the_help_and_in_the_manual_with_its_options():
    ours = {name for name, app in get_commands().items() if app == "assistant"}
    assert set(re.findall(r"^  (\w+) ", USAGE, re.MULTILINE)) == ours
    usages = re.findall(r"^\| (`.*?) \|", page("commands.md"), re.MULTILINE)
    for name in ours:
        [usage] = [usage for usage in usages if re.search(rf"`{name}\b", usage)]
        real = load_command_class("assistant", name).create_parser("footnote", name).format_usage()
        assert set(re.findall(r"--[\w-]+", usage)) == set(re.findall(r"--[\w-]+", real)), name


def test_every_threat_names_tests_that_exist():
    code = "".join(file.read_text("utf-8") for file in (ROOT / "tests").rglob("test_*.py"))
    tests = " ".join(re.findall(r"def (test_\w+)", code))
    rows = re.findall(r"^\| (?!Threat |---).* \| (.*) \|$", page("security.md").partition("## Threats")[2], re.M)
    named = [re.findall(r"`(\w+)`", row) for row in rows]
    assert named
    assert all(named)
    assert [name for row in named for name in row if name not in tests] == []


def anchors(file):
    headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_page_is_in_the_readme_and_every_link_leads_somewhere():
    assert [each.name for each in MANUAL if f"(docs/{each.name})" not in PAGES[0].read_text("utf-8")] == []
    for each in PAGES:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", each.read_text("utf-8")):
            target = each.parent / path if path else each
            assert target.exists(), f"{each.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{each.name} links to {path}#{anchor}"
