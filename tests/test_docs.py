"""The manual agrees with the code."""

import re
from pathlib import Path

from django.core.management import get_commands

from assistant.cli import USAGE

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_settings_page_lists_exactly_the_settings_that_are_read():
    code = "".join((ROOT / "assistant" / name).read_text() for name in ["settings.py", "environment.py"])
    page = (ROOT / "docs" / "settings.md").read_text()
    assert set(re.findall(r"`(FOOTNOTE_[A-Z_]+)`", page)) == set(re.findall(r'"(FOOTNOTE_[A-Z_]+)"', code))


def test_every_command_is_in_the_help_and_in_the_manual():
    ours = {name for name, app in get_commands().items() if app == "assistant"}
    assert set(re.findall(r"^  (\w+) ", USAGE, re.MULTILINE)) == ours
    page = (ROOT / "docs" / "commands.md").read_text()
    assert {name for name in ours if f"`{name}" in page} == ours


def test_every_page_is_in_the_readme_and_every_link_leads_somewhere():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!\w+:)([^)#\s]+)", page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
