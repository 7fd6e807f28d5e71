"""A throwaway certificate for 127.0.0.1."""

import subprocess


def self_signed(folder):
    """The paths of the certificate and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=127.0.0.1"
    files = ["-out", certificate, "-keyout", key]
    subprocess.run(
        [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", *files], check=True, capture_output=True
    )
    return certificate, key
