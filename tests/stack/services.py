"""The servers of one run: those whose URLs are given, and the rest started here."""

import os
from contextlib import ExitStack, contextmanager
from itertools import count
from urllib.parse import unquote, urlsplit
from uuid import uuid4

import boto3
import psycopg

from tests.stack import servers

STARTERS = {
    "DATABASE": servers.postgresql,
    "REDIS": servers.redis,
    "ELASTICSEARCH": servers.elasticsearch,
    "OPENSEARCH": servers.opensearch,
    "STORAGE": servers.s3,
}


class Services:
    def __init__(self, folder, cleanup: ExitStack):
        self.folder, self._brokers = folder, count()
        given = {name: url for name in STARTERS if (url := os.environ.get(f"FOOTNOTE_TEST_{name}_URL"))}
        prepared = {name: prepare(folder) for name, prepare in STARTERS.items() if name not in given}
        self.own = {name: cleanup.enter_context(server) for name, server in prepared.items()}
        self.urls = given | {name: server.wait().url for name, server in self.own.items()}

    def new_broker(self):
        """The next Redis database up, so that one install's worker takes no other's messages."""
        url = urlsplit(self.urls["REDIS"])
        return url._replace(path=f"/{int(url.path.strip('/') or 0) + next(self._brokers)}").geturl()

    @contextmanager
    def new_database(self):
        """The URL of an empty database, which is dropped afterwards."""
        name = f"footnote_test_{uuid4().hex}"
        self._execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(self.urls["DATABASE"])._replace(path=f"/{name}").geturl()
        finally:
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.urls["DATABASE"], autocommit=True) as server:  # anew, since a test may have killed it
            server.execute(statement)

    @contextmanager
    def new_bucket(self):
        """The URL of an empty bucket, which is removed afterwards."""
        url = urlsplit(self.urls["STORAGE"])._replace(path=f"/footnote-test-{uuid4().hex}").geturl()
        bucket = open_bucket(url)
        bucket.create()
        try:
            yield url
        finally:
            bucket.objects.delete()
            bucket.delete()


def open_bucket(url):
    parts = urlsplit(url)
    if not (parts.username and parts.password):  # boto3 would go looking for keys elsewhere
        raise ValueError("FOOTNOTE_TEST_STORAGE_URL must look like http://key:secret@host:port.")
    storage = boto3.resource(
        "s3",
        endpoint_url=f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
        aws_access_key_id=unquote(parts.username),
        aws_secret_access_key=unquote(parts.password),
        region_name="us-east-1",
    )
    return storage.Bucket(parts.path.strip("/"))
