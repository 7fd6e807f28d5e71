"""Runs every example in docs/api.md, in order."""

import io
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import httpx2
import pytest
from django.core.management import call_command

from assistant.api.errors import CODES
from tests.cast import run_jobs

PAGE = (Path(__file__).parents[3] / "docs" / "api.md").read_text()
NAMED_BY_ID = {"default": "COLLECTION", "citations": "ANSWER", "email": "MEMBER", "members": "GROUP"}


def printed_by_command(found):
    """In this process, which alone knows the test database."""
    call_command(*shlex.split(found[1]), stdout=(output := io.StringIO()))
    [line] = output.getvalue().splitlines()
    return line


def part_of(whole, like):
    if isinstance(like, dict):
        return {key: part_of(whole[key], value) for key, value in like.items()}
    return [part_of(*pair) for pair in zip(whole, like, strict=True)] if isinstance(like, list) else whole


@pytest.mark.usefixtures("program")
def test_every_example_works_and_gives_the_reply_that_is_shown(site, tmp_path, monkeypatch, capsys):
    examples = re.findall(r"```(\w*)\n(.*?)```", PAGE.replace("http://127.0.0.1:8000", site), re.DOTALL)
    reply = None
    for index, (language, code) in enumerate(examples):
        if language == "sh":
            code = re.sub(r"\$\(footnote (.*)\)", printed_by_command, code)
            for name, value in re.findall(r"export (\w+)=(\S+)", code):
                monkeypatch.setenv(name, value)
            output = subprocess.run(["bash", "-euc", code], cwd=tmp_path, check=True, capture_output=True, text=True)
            run_jobs()
            if '"stream"' in code:
                assert re.findall("event: (.*)", output.stdout) == ["start", "delta", "done"]
                continue
            reply = json.loads(output.stdout or "{}")
            assert not isinstance(reply.get("error"), dict) or '{"error"' in examples[index + 1][1], reply
            for key in reply.keys() & NAMED_BY_ID:
                monkeypatch.setenv(NAMED_BY_ID[key], str(reply["id"]))
        elif language == "python":
            exec(code, {})
            assert "five working days" in capsys.readouterr().out
        elif "mcpServers" in (shown := json.loads(code.replace("TOKEN", os.environ["TOKEN"]))):
            entry = shown["mcpServers"]["footnote"]
            listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
            assert len(httpx2.post(entry["url"], json=listing, headers=entry["headers"]).json()["result"]["tools"]) == 3
        else:
            assert part_of(reply, shown) == shown


def test_every_error_code_is_listed():
    assert {int(status): code for status, code in re.findall(r"\| (\d{3}) \| `(\w+)`", PAGE)} == CODES
