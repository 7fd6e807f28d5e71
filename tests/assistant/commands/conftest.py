import io

import pytest
from django.core.management import call_command


@pytest.fixture
def footnote(cast):
    """Run a command in this process, and return its standard output. Its standard error is in `.stderr`."""

    def run(*arguments):
        run.stdout, run.stderr = io.StringIO(), io.StringIO()
        call_command(*map(str, arguments), stdout=run.stdout, stderr=run.stderr)
        return run.stdout.getvalue()

    return run


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        return tmp_path

    return write
