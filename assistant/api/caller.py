"""Who is calling, and the rules that say who may call what."""

import asyncio
from dataclasses import dataclass
from typing import Any, cast

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest
from ninja.security import HttpBearer

from assistant.errors import Forbidden
from assistant.tenants.access import require_admin, require_manager
from assistant.tenants.models import Member, Token


@dataclass(frozen=True)
class Caller:
    token: Token
    origin: str  # of the links in a reply
    left: asyncio.Event  # set once the reply is sent, or the client has hung up

    @property
    def member(self) -> Member:
        return self.token.member


class Request(ASGIRequest):
    auth: Caller


class Bearer(HttpBearer):
    """An operation's access rule. The gate has checked the token; the actions check each object."""

    def __init__(self, role: Member.Role, *, writes: bool) -> None:
        super().__init__()
        self.role, self.writes = role, writes

    def authenticate(self, request: HttpRequest, token: str) -> Caller:
        return self.check(cast(Request, request).scope["caller"])

    def check(self, caller: Caller) -> Caller:
        if self.role == Member.Role.ADMIN:
            require_admin(caller.member)
        elif self.role == Member.Role.LEAD:
            require_manager(caller.member)
        if self.writes and caller.token.read_only:
            raise Forbidden("This token is read-only.")
        return caller


def undeclared(request: HttpRequest) -> Any:
    raise Forbidden("This operation has no access rule.")


MEMBER_READS = Bearer(Member.Role.AGENT, writes=False)
MEMBER_WRITES = Bearer(Member.Role.AGENT, writes=True)
LEAD_WRITES = Bearer(Member.Role.LEAD, writes=True)
ADMIN_READS = Bearer(Member.Role.ADMIN, writes=False)
ADMIN_WRITES = Bearer(Member.Role.ADMIN, writes=True)
