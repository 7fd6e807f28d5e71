"""How each real server starts. Every function prepares a folder and returns a Process that has not started yet."""

import os
import shutil
import signal
import subprocess
from base64 import b64encode
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from tests.stack.processes import HOST, Process, free_port, unprivileged

INSTALLED = Path(os.environ.get("FOOTNOTE_TEST_SERVERS_DIR", "/opt/footnote-servers"))
JDK = INSTALLED / "conda/lib/jvm"
PASSWORD = "not-a-secret"  # these servers hear only loopback, and hold only test data


def program(name, *folders):
    path = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if not path:
        raise FileNotFoundError(f"{name} is not installed. Run .ci/install-servers as root.")
    return path


def status_of(url, headers=()):
    opener = build_opener(ProxyHandler({}))
    opener.addheaders = list(headers)
    try:
        with opener.open(url, timeout=10) as reply:
            return reply.status
    except HTTPError as error:
        return error.code


def _hand_over(folder):
    """Give the folder to the user that the server runs as."""
    if owner := unprivileged():
        for path in [folder, *folder.rglob("*")]:
            shutil.chown(path, owner["user"], owner["group"])


def postgresql(folder):
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    port, data = free_port(), folder / "postgresql"
    if not data.exists():
        data.mkdir()
        _hand_over(data)
        initdb = [program("initdb", *programs), "-D", data, "-U", "footnote", "-A", "trust", "--no-sync"]
        subprocess.run([*initdb, "-E", "UTF8", "--locale=C.UTF-8"], check=True, capture_output=True, **unprivileged())
    is_ready = [program("pg_isready", *programs), "-q", "-h", HOST, "-p", str(port), "-U", "footnote"]
    return Process(
        "postgresql",
        [program("postgres", *programs), "-D", data, "-h", HOST, "-p", port, "-k", data, "-c", "fsync=off"],
        folder,
        url=f"postgres://footnote@{HOST}:{port}/postgres",
        ready=lambda: subprocess.run(is_ready).returncode == 0,
        stop_signal=signal.SIGQUIT,  # frees its shared memory
        **unprivileged(),
    )


def redis(folder):
    port = free_port()
    ping = [program("redis-cli"), "-h", HOST, "-p", str(port), "ping"]
    return Process(
        "redis",
        [program("redis-server"), "--bind", HOST, "--port", port, "--save", ""],
        folder,
        url=f"redis://{HOST}:{port}/0",
        ready=lambda: b"PONG" in subprocess.run(ping, capture_output=True).stdout,
    )


def s3(folder):
    data, port = folder / "s3", free_port()
    data.mkdir()
    others = ["master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"]
    command = [program("weed", INSTALLED / "conda/bin"), "server", f"-dir={data}", f"-ip={HOST}", f"-ip.bind={HOST}"]
    command += [f"-{name}={free_port()}" for name in [*others, "s3.port.grpc"]]
    command += ["-s3", f"-s3.port={port}", "-s3.port.iceberg=0", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=0"]
    command += [f"-filer.localSocket={data}/filer.sock", f"-s3.localSocket={data}/s3.sock"]
    return Process(
        "s3",
        command,
        folder,
        env={"AWS_ACCESS_KEY_ID": "footnote", "AWS_SECRET_ACCESS_KEY": PASSWORD},
        url=f"http://footnote:{PASSWORD}@{HOST}:{port}",
        ready=lambda: status_of(f"http://{HOST}:{port}/") == 403,
    )


def elasticsearch(folder, *, java_options=None):
    """With password sign-in, as the compose file has it."""
    home = INSTALLED / "elasticsearch"
    data, env = _search_folder("ES", home, folder / "elasticsearch", java_options)
    if not (data / "config/elasticsearch.keystore").exists():
        add = [program("elasticsearch-keystore", home / "bin"), "add", "-f", "-x", "bootstrap.password"]
        subprocess.run(add, input=PASSWORD.encode(), env={**os.environ, **env}, check=True, cwd=data, **unprivileged())
    return _search_server("elasticsearch", home, data, env, f"elastic:{PASSWORD}@", "-Expack.security.enabled=true")


def opensearch(folder, *, java_options=None):
    home = INSTALLED / "conda/libexec/opensearch"
    data, env = _search_folder("OPENSEARCH", home, folder / "opensearch", java_options)
    return _search_server("opensearch", home, data, env, "")


def _search_folder(prefix, home, data, java_options):
    program(data.name, home / "bin")
    if not data.exists():
        shutil.copytree(home / "config", data / "config")
        options = data / "config/jvm.options"
        # These two would write into the installed folder.
        kept = [line for line in options.read_text().splitlines() if "-Xlog" not in line and "ErrorFile" not in line]
        options.write_text("\n".join(kept))
        (data / "tmp").mkdir()
        (data / "logs").mkdir()
        _hand_over(data)
    env = {
        "JAVA_HOME": JDK,
        "PATH_CONF": data / "config",
        "TMPDIR": data / "tmp",
        # A short run gains nothing from the optimising compiler, which would take a core from the tests.
        "JAVA_OPTS": java_options or "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
    }
    return data, {f"{prefix}_{name}": str(value) for name, value in env.items()}


def _search_server(name, home, data, env, sign_in, *flags):
    port = free_port()
    settings = {
        "discovery.type": "single-node",
        "network.host": HOST,
        "http.port": port,
        "transport.port": free_port(),
        "path.data": data / "data",
        "path.logs": data / "logs",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    health = f"http://{HOST}:{port}/_cluster/health?wait_for_status=yellow&timeout=1s"
    headers = [("Authorization", f"Basic {b64encode(sign_in[:-1].encode()).decode()}")] if sign_in else []
    return Process(
        name,
        [program(name, home / "bin"), *(f"-E{key}={value}" for key, value in settings.items()), *flags],
        data.parent,
        env=env,
        url=f"http://{sign_in}{HOST}:{port}",
        ready=lambda: status_of(health, headers) == 200,
        **unprivileged(),
    )
