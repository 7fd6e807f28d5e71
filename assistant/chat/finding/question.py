"""A question as it may be stored and sent on."""

from assistant.chat.finding.cards import mask_cards
from assistant.errors import UserError
from assistant.text import storable

LONGEST_QUESTION = 60_000  # characters; about 10,000 words


def checked_question(text: str) -> str:
    if len(text) > LONGEST_QUESTION:
        raise UserError(f"A question can have {LONGEST_QUESTION:,} characters. Paste only the part that matters.")
    if not (text := storable(text).strip()):
        raise UserError("Type a question first.")
    return mask_cards(text)
