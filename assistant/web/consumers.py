"""The chat socket. docs/architecture.md lists its messages."""

import asyncio
import logging
from collections.abc import Awaitable
from importlib import import_module
from types import SimpleNamespace
from typing import Annotated, Any, Literal, cast

from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.db import DatabaseError
from django.http import HttpRequest
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from assistant.chat.access import access_turn, turns_after
from assistant.chat.actions import TurnRequest, repeat_request
from assistant.chat.markup import written_html
from assistant.chat.models import Turn
from assistant.chat.present import Json, present_turns
from assistant.chat.turn import SERVER_FAULT, follow_turn, start_turn, stop_turn
from assistant.errors import UserError
from assistant.tenants.models import Member
from assistant.threads import in_query_thread

logger = logging.getLogger(__name__)

SIGNED_OUT = 4401
FRAME_SECONDS = 0.04  # a fast model's tokens are sent a few at a time

RowId = Annotated[int, Field(strict=True, ge=0, lt=2**63)]
MessageId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class Ask(BaseModel):
    type: Literal["ask"]
    id: MessageId
    conversation: RowId | None = None
    question: str
    draft: bool = False
    collection: RowId | None = None

    def request(self) -> TurnRequest:
        return TurnRequest(
            question=self.question,
            message_id=self.id,
            conversation_id=self.conversation,
            draft=self.draft,
            collection_id=self.collection,
        )


class Repeat(BaseModel):
    """Regenerates an answer, or drafts a reply to its question."""

    type: Literal["repeat"]
    id: MessageId
    of: RowId
    draft: bool = False


class CatchUp(BaseModel):
    """Follows the turns that another tab or device has added."""

    type: Literal["catch_up"]
    conversation: RowId
    after: RowId


class TurnAction(BaseModel):
    type: Literal["follow", "stop"]
    turn: RowId


SocketMessage = Ask | Repeat | CatchUp | TurnAction
_messages: TypeAdapter[SocketMessage] = TypeAdapter(Annotated[SocketMessage, Field(discriminator="type")])


class SignedOut(Exception):
    pass


class ChatConsumer(AsyncJsonWebsocketConsumer):
    def __init__(self) -> None:
        super().__init__()
        self._relays: dict[int, asyncio.Task[None]] = {}

    async def connect(self) -> None:
        try:
            await in_query_thread(self._member)
        except SignedOut:
            await self.accept()  # a refused handshake looks like an outage to a browser, which would keep retrying
            await self.close(SIGNED_OUT)
        else:
            await self.accept()

    async def disconnect(self, code: int) -> None:
        for relay in self._relays.values():
            relay.cancel()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None, **kwargs: Any) -> None:
        try:
            message = _messages.validate_python(await self.decode_json(text_data or ""))
        except (ValidationError, ValueError, RecursionError):
            await self.send_json({"type": "error", "message": "This is not a message that Footnote understands."})
            return
        await self._reporting(self._act(message), message.model_dump(include={"id", "turn"}))

    async def _act(self, message: SocketMessage) -> None:
        member = await in_query_thread(self._member)
        match message:
            case Ask():
                self._follow(await start_turn(member, message.request()))
            case Repeat():
                request = await in_query_thread(
                    repeat_request, member, message.of, message_id=message.id, draft=message.draft
                )
                self._follow(await start_turn(member, request))
            case CatchUp():
                for turn in await in_query_thread(turns_after, member, message.conversation, message.after):
                    self._follow(turn)
            case TurnAction(type="follow"):
                self._follow(await in_query_thread(access_turn, member, message.turn))
            case TurnAction():
                await stop_turn((await in_query_thread(access_turn, member, message.turn)).id)

    def _follow(self, turn: Turn) -> None:
        if earlier := self._relays.pop(turn.id, None):
            earlier.cancel()
        self._relays = {turn_id: relay for turn_id, relay in self._relays.items() if not relay.done()}
        self._relays[turn.id] = asyncio.create_task(self._reporting(self._relay(turn.id), {"turn": turn.id}))

    async def _relay(self, turn_id: int) -> None:
        """Send the whole turn, through the access check, at each change of state, and its growing text in between."""
        state, turn = "", dict[str, Any]()
        async for progress in follow_turn(turn_id):
            if progress.state != state:
                # While it searches a turn holds no document's text, and the search itself checks what it finds.
                just_checked = progress.shown if Turn.State.SEARCHING in (state, progress.state) else None
                state, turn = progress.state, just_checked or await in_query_thread(self._presented, turn_id)
                await self.send_json({"type": "turn", "turn": turn})
                if turn["state"] not in Turn.RUNNING:
                    return
            if progress.text and turn["kind"] == Turn.Kind.WRITTEN:
                html = written_html(progress.text, turn_id, len(turn["sources"]))
                await self.send_json({"type": "text", "turn": turn_id, "html": html})
                await asyncio.sleep(FRAME_SECONDS)

    async def _reporting(self, work: Awaitable[None], about: Json) -> None:
        try:
            await work
        except SignedOut:
            await self.close(SIGNED_OUT)
        except UserError as error:
            await self.send_json({"type": "error", "message": str(error), **about})
        except DatabaseError:
            logger.exception("the socket could not reach the database")
            await self.send_json({"type": "error", "message": "The database is unavailable. Try again.", **about})
        except Exception:
            logger.exception("the socket could not serve a message")
            await self.send_json({"type": "error", "message": SERVER_FAULT, **about})

    def _presented(self, turn_id: int) -> Json:
        member = self._member()
        return present_turns(member, [access_turn(member, turn_id)])[0]

    def _member(self) -> Member:
        """Read the session anew each time: the one in the scope would outlive a sign-out."""
        key = self.scope["cookies"].get(settings.SESSION_COOKIE_NAME)
        session = import_module(settings.SESSION_ENGINE).SessionStore(key)
        member = get_user(cast(HttpRequest, SimpleNamespace(session=session)))
        if not isinstance(member, Member):
            raise SignedOut
        return member
