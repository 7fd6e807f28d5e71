"""Sockets for the HTTP client: only to checked addresses, and only until a deadline."""

import ssl
import time
from collections.abc import Collection
from typing import Any

import httpcore2

from ingestion.connectors.addresses import checked_addresses

CONNECT_SECONDS = 10


class GuardedNetwork(httpcore2.NetworkBackend):
    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = allowed
        self.deadline = 0.0

    def time_left(self) -> float:
        """A timeout for each read would let a server drip bytes for ever."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise httpcore2.ReadTimeout
        return left

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore2.NetworkStream:
        *others, last = checked_addresses(host, port, self._allowed)
        for address in others:
            try:
                return self._connect(address, port)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        return self._connect(last, port)

    def _connect(self, address: str, port: int) -> httpcore2.NetworkStream:
        timeout = min(CONNECT_SECONDS, self.time_left())
        return _TimedStream(httpcore2.SyncBackend().connect_tcp(address, port, timeout), self)


class _TimedStream(httpcore2.NetworkStream):
    def __init__(self, stream: httpcore2.NetworkStream, network: GuardedNetwork) -> None:
        self._stream, self._network = stream, network

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._network.time_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._network.time_left())

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        secured = self._stream.start_tls(ssl_context, server_hostname, self._network.time_left())
        return _TimedStream(secured, self._network)

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)

    def close(self) -> None:
        self._stream.close()
