"""One token, used through the real HTTP, OpenAI and MCP clients."""

import json
import ssl
import time
from contextlib import asynccontextmanager

import httpx2
import openai
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from assistant.tenants.tokens import make_token

NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading the trusted certificates is slow, and loopback needs none


class Program:
    def __init__(self, site, member, **options):
        self.site = site
        self.token = make_token("Test", actor=member, **options) if member else "fn_unknown"
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx2.Client(base_url=site, headers=self.headers, timeout=60, verify=NO_TLS)
        self.openai = openai.OpenAI(base_url=f"{site}/v1", api_key=self.token, http_client=self.http, max_retries=0)

    def call(self, method, path, body=None, *, status=200, **options):
        response = self.http.request(method, f"/api/v1{path}", json=body, **options)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def upload(self, name, content, *, status=201, **fields):
        return self.call("POST", "/documents", files={"file": (name, content.encode())}, data=fields, status=status)

    def ask(self, question, *, status=200, **fields):
        return self.call("POST", "/ask", {"question": question, **fields}, status=status)

    def events(self, question):
        """Yield (name, data) for each event of a streamed answer."""
        with self.http.stream("POST", "/api/v1/ask", json={"question": question, "stream": True}) as response:
            assert response.headers["Content-Type"] == "text/event-stream"
            name = "comment"
            for line in response.iter_lines():
                field, _, value = line.partition(": ")
                if field == "event":
                    name = value
                elif line:
                    yield (name, json.loads(value)) if field == "data" else ("comment", value)

    def chat(self, question, **options):
        return self.openai.chat.completions.create(
            model="footnote", messages=[{"role": "user", "content": question}], **options
        )

    @asynccontextmanager
    async def mcp(self, **options):
        async with (
            httpx2.AsyncClient(headers=self.headers, timeout=60, verify=NO_TLS) as http,
            Client(streamable_http_client(f"{self.site}/mcp", http_client=http), **options) as client,
        ):
            yield client


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
