"""docker-compose.yml as Compose itself reads it, which needs no Docker engine."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tests.stack.servers import INSTALLED, program

ROOT = Path(__file__).parents[2]
SECRETS = ["FOOTNOTE_SECRET_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD", "ELASTIC_PASSWORD"]


def read_compose_file(secrets):
    """Run `docker-compose config` on a copy of .env.example in which these secrets are filled in."""
    env_file = (ROOT / ".env.example").read_text()
    for name in secrets:
        env_file = re.sub(rf"(?m)^{name}=$", f"{name}=some{name.lower()}", env_file)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "docker-compose.yml", folder)
        Path(folder, ".env").write_text(env_file)
        command = [program("docker-compose", INSTALLED / "conda/bin"), "config", "--format", "json"]
        return subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)


@cache
def compose_services():
    result = read_compose_file(SECRETS)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]
