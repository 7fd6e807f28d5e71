"""nginx with TLS, set up exactly as the deployment page says but for addresses and paths."""

import re
import socket

from tests.contracts.certificates import self_signed
from tests.stack.compose import ROOT
from tests.stack.processes import HOST, Process
from tests.stack.servers import program


def nginx(folder, port, web_urls):
    """The proxy, and the path of its certificate."""
    certificate, key = self_signed(folder)
    [site] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)
    ours = {
        "server 127.0.0.1:8000;": "".join(f"server {url.removeprefix('http://')};" for url in web_urls),
        "listen 443": f"listen {HOST}:{port}",
        "/etc/ssl/footnote/fullchain.pem": certificate,
        "/etc/ssl/footnote/privkey.pem": key,
    }
    for documented, replacement in ours.items():
        assert documented in site
        site = site.replace(documented, str(replacement))
    spools = "".join(
        f"{kind}_temp_path {folder}/nginx-{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    config = folder / "nginx.conf"
    config.write_text(f"daemon off; pid {folder}/nginx.pid; events {{}} http {{ access_log off; {spools}\n{site}}}")

    def is_listening():
        socket.create_connection((HOST, port)).close()
        return True

    command = [program("nginx", "/usr/sbin"), "-e", "stderr", "-c", config]
    return Process("nginx", command, folder, ready=is_listening, url=f"https://{HOST}:{port}"), certificate
