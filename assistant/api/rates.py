"""Counts each member's requests by the minute, in a place that all web processes share."""

import logging
import sqlite3
import threading
import time
from functools import cache
from pathlib import Path

import redis
from django.conf import settings
from redis.backoff import NoBackoff
from redis.retry import Retry

from assistant.api.errors import ApiError

logger = logging.getLogger(__name__)

_file_lock = threading.Lock()


def count_request(member_id: int) -> None:
    minute, second = divmod(int(time.time()), 60)
    if _count(member_id, minute) > (limit := settings.API_REQUESTS_PER_MINUTE):
        message = f"A member's tokens can make {limit:,} requests a minute. Try again in {60 - second} s."
        raise ApiError(429, message, retry_after=60 - second)


def _count(member_id: int, minute: int) -> int:
    if settings.REDIS_URL:
        key = f"footnote:requests:{member_id}:{minute}"
        try:
            commands = _redis(settings.REDIS_URL).pipeline()
            commands.incr(key)
            commands.expire(key, 120)
            return commands.execute()[0]
        except redis.RedisError:
            logger.warning("Redis is away, so this host counts API requests by itself")
    with _file_lock:
        [(requests,)] = _file(settings.DATA_DIR).execute(
            "INSERT INTO counts VALUES (:member, :minute, 1) ON CONFLICT (member) DO UPDATE"
            " SET requests = CASE minute WHEN :minute THEN requests + 1 ELSE 1 END, minute = :minute"
            " RETURNING requests",
            {"member": member_id, "minute": minute},
        )
    return requests


@cache
def _redis(url: str) -> redis.Redis:
    return redis.Redis.from_url(url, socket_timeout=0.25, socket_connect_timeout=0.25, retry=Retry(NoBackoff(), 0))


@cache
def _file(folder: Path) -> sqlite3.Connection:
    """Apart from the database, so that a request waits neither for an import's writes nor for the disk."""
    counts = sqlite3.connect(folder / "requests.sqlite3", isolation_level=None, check_same_thread=False)
    counts.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
        "CREATE TABLE IF NOT EXISTS counts (member INTEGER PRIMARY KEY, minute INTEGER, requests INTEGER)"
    )
    return counts
