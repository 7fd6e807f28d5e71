"""Reaches a search server, whichever kind it is, and words its failures for an admin."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from retrieval.index import IndexUnavailable
from retrieval.indexes.dialects import Dialect, Elasticsearch, OpenSearch, ServerOptions

SEARCH_TIMEOUT_S = 10  # someone is waiting
WRITE_TIMEOUT_S = 120

REFUSALS = {
    401: "refused the user name, password or API key",
    403: "does not let this user do that",
    404: "does not have the index",
    429: "is overloaded or out of disk space",
}


class Connection:
    def __init__(self, options: ServerOptions, index_name: str) -> None:
        self._options = options
        self._index_name = index_name
        self._clients: dict[float, Any] = {}

    @cached_property
    def dialect(self) -> Dialect:
        """Elastic's client refuses a reply that lacks Elastic's header, which tells the two servers apart."""
        from elasticsearch import UnsupportedProductError

        elastic = Elasticsearch()
        with self._explaining(elastic), elastic.client(self._options, SEARCH_TIMEOUT_S) as client:
            try:
                # Succeeds with no such index, and needs no right beyond our own indexes.
                client.indices.get_alias(index=f"{self._index_name}*")
            except UnsupportedProductError:
                return OpenSearch()
        return elastic

    @contextmanager
    def client(self, timeout_s: float) -> Iterator[Any]:
        with self._explaining(self.dialect):
            if timeout_s not in self._clients:
                self._clients[timeout_s] = self.dialect.client(self._options, timeout_s)
            yield self._clients[timeout_s]

    def refusal(self, status: int, error_type: str) -> IndexUnavailable:
        """Leaves out the server's own reason, which can quote a document or a question."""
        problem = REFUSALS.get(status, "reported an error")
        return IndexUnavailable(f"The search server at {self._options.address} {problem} ({status} {error_type}).")

    @contextmanager
    def _explaining(self, dialect: Dialect) -> Iterator[None]:
        failures: tuple[type[Exception], ...] = (*dialect.errors, ValueError)  # ValueError is for a bad TLS option
        try:
            yield
        except failures as error:
            status = getattr(error, "status_code", None)
            if isinstance(status, int):
                raise self.refusal(status, str(getattr(error, "error", ""))[:80]) from None
            raise IndexUnavailable(f"The search server at {self._options.address} cannot be reached: {error}") from None
