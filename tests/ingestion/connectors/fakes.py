"""Servers on loopback: a website, and Zendesk and Confluence as their published API docs describe them."""

import base64
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit


@dataclass
class Answer:
    body: object = b""  # bytes, text, JSON, or a function that writes the whole reply
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    target: str
    headers: object
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


def moved(location, status=302):
    return Answer(status=status, headers={"Location": location})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.respond(Request(self.command, self.path, self.headers, body))
        if callable(answer.body):
            self.close_connection = True
            return answer.body(self.wfile)
        is_json = isinstance(answer.body, dict)
        data = json.dumps(answer.body) if is_json else answer.body
        data = data.encode() if isinstance(data, str) else data
        self.send_response(answer.status)
        content_type = "application/json" if is_json else "text/html; charset=utf-8"
        for name, value in {"Content-Type": content_type, "Content-Length": len(data), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Serves `pages` by target. `fail` puts other answers in front."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.pages, self.requests, self.faults, self.connections = {}, [], [], 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        pass  # a client that hangs up is part of several tests

    def fail(self, pattern, answer, times=1000):
        self.faults += [(pattern, answer)] * times

    def asked_for(self, pattern):
        return [request for request in self.requests if re.search(pattern, request.target)]

    def respond(self, request):
        self.requests.append(request)
        fault = next((fault for fault in self.faults if re.search(fault[0], request.target)), None)
        if fault:
            self.faults.remove(fault)
        answer = fault[1] if fault else self.answer(request)
        return answer if isinstance(answer, Answer) else Answer(answer)

    def answer(self, request):
        return self.pages.get(request.target, Answer(status=404))


def html(title, text="", links=(), head=""):
    menu = "".join(f'<a href="{link}">link</a>' for link in links)
    return f"<head><title>{title}</title>{head}</head><nav>{menu}</nav><main><h1>{title}</h1><p>{text}</p></main>"


def sitemap(urls, kind="urlset", lastmod=""):
    tag = "url" if kind == "urlset" else "sitemap"
    entries = "".join(f"<{tag}><loc>{url}</loc><lastmod>{lastmod}</lastmod></{tag}>" for url in urls)
    xml = f'<?xml version="1.0"?><{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{kind}>'
    return Answer(xml.encode(), headers={"Content-Type": "application/xml"})


class Paged(Server):
    PAGE_SIZE = 4
    stuck = False  # the cursor never moves past the second page
    link_origin = None

    def portion(self, rows, cursor):
        start = int(cursor or 0)
        following = self.PAGE_SIZE if self.stuck else start + self.PAGE_SIZE
        return rows[start : start + self.PAGE_SIZE], following if following < len(rows) else None


class FakeZendesk(Paged):
    CREDENTIALS = {"client_id": "footnote", "client_secret": "zendesk-secret-7731"}

    def __init__(self):
        super().__init__()
        self.articles, self.tokens, self.issued = {}, set(), 0
        self.segments = {7: "Agents and admins", 8: "Resellers"}

    def put(self, number, title, body, *, draft=False, segments=()):
        self.articles[number] = {
            "id": number,
            "html_url": f"{self.url}/hc/en-us/articles/{number}",
            "title": title,
            "body": body,
            "locale": "en-us",
            "draft": draft,
            "edited_at": "2026-03-04T05:06:07Z",
            "permission_group_id": 99,
            "user_segment_id": segments[0] if len(segments) == 1 else None,
            "user_segment_ids": list(segments),
        }

    def answer(self, request):
        if (request.method, request.path) == ("POST", "/oauth/tokens"):
            fields = json.loads(request.body)
            if not {**self.CREDENTIALS, "grant_type": "client_credentials"}.items() <= fields.items():
                return Answer({"error": "invalid_client", "sent": fields}, 401)
            self.issued += 1
            self.tokens.add(token := f"zendesk-token-{self.issued}")
            return {"access_token": token, "token_type": "bearer", "scope": fields["scope"]}
        staff = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if staff and staff not in self.tokens:
            return Answer({"error": "invalid_token"}, 401)
        if request.path == "/api/v2/help_center/locales":
            return {"locales": ["de", "en-us"], "default_locale": "en-us"}
        if match := re.fullmatch(r"/api/v2/help_center/user_segments/(\d+)", request.path):
            name = self.segments.get(int(match[1]))
            return {"user_segment": {"name": name}} if name and staff else Answer(status=403)
        if request.path != "/api/v2/help_center/en-us/articles":
            return Answer(status=404)
        visible = [each for each in self.articles.values() if staff or not (each["draft"] or each["user_segment_ids"])]
        rows, cursor = self.portion(visible, request.query.get("page[after]"))
        link = f"{self.link_origin or self.url}{request.path}?{urlencode({**request.query, 'page[after]': cursor})}"
        return {"articles": rows, "meta": {"has_more": bool(cursor), "after_cursor": cursor}, "links": {"next": link}}


class FakeConfluence(Paged):
    CREDENTIALS = {"email": "sync@acme.example", "api_token": "confluence-secret-4410"}
    AUTHORIZATION = "Basic " + base64.b64encode(":".join(CREDENTIALS.values()).encode()).decode()
    prefix = ""  # of the gateway for tokens with scopes

    def __init__(self):
        super().__init__()
        self.space_url = f"{self.url}/wiki/spaces/HELP/overview"
        self.contents, self.bodies, self.restricted = {}, {}, {}

    def put(self, number, title, body="", *, parent=None, status="current", kind="page"):
        version = self.contents.get(str(number), {}).get("version", {}).get("number", 0) + 1
        self.bodies[str(number)] = body
        self.contents[str(number)] = {
            "id": str(number),
            "type": kind,
            "title": title,
            "status": status,
            "parentId": parent and str(parent),
            "version": {"number": version, "createdAt": "2026-03-04T05:06:07.000Z"},
        }

    def restrict(self, number, by="group"):
        self.restricted[str(number)] = by

    def answer(self, request):
        if request.headers.get("Authorization") != self.AUTHORIZATION:
            return Answer(f"Unauthorized: {request.headers.get('Authorization')}", 401)
        path = request.path.removeprefix(self.prefix) if request.path.startswith(self.prefix) else ""
        if path == "/wiki/api/v2/spaces":
            return {
                "results": [{"id": "5", "key": "HELP", "type": "knowledge_base"}][: request.query["keys"] == "HELP"]
            }
        if path == "/wiki/api/v2/spaces/5/pages":
            statuses = request.query.get("status", "current,archived").split(",")
            pages = [each for each in self.contents.values() if each["type"] == "page" and each["status"] in statuses]
            rows, cursor = self.portion(pages, request.query.get("cursor"))
            link = f"{self.link_origin or ''}{path}?{urlencode({**request.query, 'cursor': cursor})}"
            rows = [{name: value for name, value in row.items() if name != "type"} for row in rows]
            return {"results": rows, "_links": {"next": link} if cursor else {}}
        match = re.fullmatch(r"/wiki/(?:api/v2/(?:pages|folders)|rest/api/content)/(\d+)(.*)", path)
        if not match or not (content := self.contents.get(match[1])):
            return Answer(status=404)
        if match[2] == "/restriction/byOperation/read":
            named = {by: [{"type": by}] * (self.restricted.get(match[1]) == by) for by in ("user", "group")}
            return {"operation": "read", "restrictions": {by: {"results": found} for by, found in named.items()}}
        if match[2] == "/ancestors":
            ancestors = []
            while content := self.contents.get(content["parentId"]):
                ancestors.insert(0, {"id": content["id"], "type": content["type"]})
            return {"results": ancestors}
        storage = {"storage": {"representation": "storage", "value": self.bodies[match[1]]}}
        return {**content, "body": storage if request.query.get("body-format") == "storage" else {}}
