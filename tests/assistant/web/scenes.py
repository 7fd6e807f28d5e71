"""Short ways to use the pages."""

from django.test import Client

from assistant.chat.models import Conversation, Reliance

JSON = {"Accept": "application/json"}


def signed_in(member):
    client = Client()
    client.force_login(member)
    return client


def cite(member, document, ordinal=0):
    """A finished turn of the member's that cites one of the document's chunks. Returns the source."""
    chunk = document.current.chunks.get(ordinal=ordinal)
    conversation = Conversation.objects.create(member=member, title="A question")
    turn = conversation.turns.create(
        message_id=f"{member.id}:{conversation.id}",
        question="A question",
        state="done",
        kind="written",
        answer="So [1].",
    )
    Reliance.objects.create(turn=turn, document_id=document.id)
    place = {name: getattr(chunk, name) for name in ["headings", "text", "page", "start", "end"]}
    return turn.sources.create(n=1, version=document.current, **place)


def citation_url(source):
    return f"/turns/{source.turn_id}/sources/{source.n}"
