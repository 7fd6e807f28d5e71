"""Buries a question at the end of a made-up email thread of about 3,000 words."""

import random
from collections.abc import Sequence

from retrieval.text.sentences import first_words

THREAD_WORDS = 3000
NAMES = ("Sender One", "Sender Two", "Sender Three")


def bury(question: str, filler: Sequence[str], chance: random.Random) -> str:
    """Earlier messages, and the opening of the last, talk about the filler's subjects."""
    messages: list[str] = []
    while sum(len(message.split()) for message in messages) < THREAD_WORDS:
        messages.append(_message([first_words(text, 70) for text in chance.sample(filler, 2)], chance))
    return "\n\n".join([*messages, _message([first_words(chance.choice(filler), 40), question], chance)])


def _message(paragraphs: Sequence[str], chance: random.Random) -> str:
    name = chance.choice(NAMES)
    header = (
        f"From: {name} <sender@example.com>\nSent: 3 March 2025 09:{chance.randrange(10, 60)}\nSubject: RE: Case 48213"
    )
    signature = f"Kind regards,\n{name}\nOperations, Example Ltd\n+1 555 0100"
    notice = "This email is confidential and intended solely for the addressee. If you received it in error, delete it."
    return "\n\n".join([header, "Hi team,", *paragraphs, signature, notice])
