"""Finds the question in a pasted email thread."""

import re

from retrieval.models import Embedder
from retrieval.text.sentences import first_words, last_words, sentences
from retrieval.text.terms import topic_terms

LONG_PASTE = 1000  # characters
PARAGRAPH_WORDS = 80
ENOUGH_TOPIC = 2  # terms; "Any idea how to fix this?" has none, so the text before it belongs to the question
NEARBY_PARAGRAPHS = 6
SAME_TOPIC = 0.35

_HEADER = re.compile(r"(?i)(?:from|to|cc|bcc|sent|date|reply-to):\s|on .{5,120} wrote:$|-+ ?(?:original|forwarded) ")
_SUBJECT = re.compile(r"(?i)^subject:\s*(?:(?:re|fwd?|aw):\s*)*")
_GREETING = re.compile(
    r"(?i)(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening))"
    r"(?:,? (?:team|all|there|again|support|everyone|folks|sir|or|madam|(?-i:[A-Z][a-z]+\.?))){0,3}[,!:.]?$"
)
_SIGN_OFF = re.compile(
    r"(?i)(?:(?:best|kind|warm|warmest|many|with|yours) )*"
    r"(?:regards|wishes|thanks|thank you|cheers|sincerely|faithfully|best|all the best)"
    r"(?: again| in advance| so much| a lot| and regards)?(?:[,!.] ?(?-i:[A-Z][\w.]* ?){0,3})?$|--$|sent from my "
)
_FOOTER = re.compile(
    r"(?i)confidential|intended (?:solely|only|recipient)|disclaimer|in error|unsubscribe|before printing|©"
    r"|registered (?:in|office)|follow us|visit (?:us|our)|sent from my|^\W*(?:tel|phone|mobile|fax)\b"
)
_LOWER_CASE_WORD = re.compile(r"(?<!\S)[a-z]+(?!\S)")
_QUESTION_MARK = re.compile(r"[?？](?!\w)")


def split_ticket(text: str, embedder: Embedder) -> tuple[str, list[str]]:
    """The question, and the paragraphs that lead up to it. Any ordinary question comes back whole."""
    messages = _messages(text)
    if not messages:
        return text, []
    *earlier, latest = messages
    lead_up = [paragraph for message in earlier for paragraph in message]
    if sum(map(len, latest)) > LONG_PASTE or earlier:
        asked = _on_topic(latest, embedder)
        in_question = set(asked)
        lead_up += [paragraph for paragraph in latest if paragraph not in in_question]
        latest = asked
    return "\n".join(latest), lead_up


def latest_message(text: str) -> str:
    return "\n".join(messages[-1]) if (messages := _messages(text)) else text


def _messages(text: str) -> list[list[str]]:
    """The paragraphs of each message. A quoted message is older than the reply above it, and a short text is one."""
    lines = [line.strip() for line in text.splitlines()]
    if len(text) > LONG_PASTE:
        quoted = [line.lstrip("> ") for line in lines if line.startswith(">")]
        bodies = _bodies(quoted) + _bodies([line for line in lines if not line.startswith(">")])
    else:
        bodies = ["\n\n".join(_bodies(lines))]
    return [paragraphs for body in bodies if (paragraphs := _paragraphs(body))]


def _bodies(lines: list[str]) -> list[str]:
    """What lies between headers, greetings and signatures."""
    bodies: list[list[str]] = [[]]
    signature: list[str] | None = None  # its lines so far, once a message has been signed off
    for line in lines:
        if _HEADER.match(line) or _GREETING.match(line):
            bodies.append([])
            signature = None
        elif _SIGN_OFF.match(line):
            signature = [] if bodies[-1] else signature
        elif signature is None:
            if line or bodies[-1]:
                bodies[-1].append(_SUBJECT.sub("", line) + "\n" if _SUBJECT.match(line) else line)
        elif _ends_signature(line, signature):
            bodies.append([line])
            signature = None
        elif line or signature:
            signature.append(line)
    return ["\n".join(body) for body in bodies]


def _ends_signature(line: str, signature: list[str]) -> bool:
    """A postscript or a message with no header is a question, or a sentence set apart from the name and address."""
    if _FOOTER.search(line):
        return False
    set_apart = bool(signature) and not signature[-1]
    return bool(_QUESTION_MARK.search(line)) or (set_apart and len(_LOWER_CASE_WORD.findall(line)) >= 3)


def _paragraphs(body: str) -> list[str]:
    """An overlong paragraph falls apart into its sentences."""
    paragraphs = [" ".join(block.split()) for block in body.split("\n\n") if block.strip()]
    return [
        part for each in paragraphs for part in (sentences(each) if len(each.split()) > PARAGRAPH_WORDS else [each])
    ]


def _asks(paragraph: str) -> bool:
    """It ends on a question, but for a few words of thanks. One that answers its own question does not ask."""
    *questions, rest = _QUESTION_MARK.split(paragraph)
    return bool(questions) and len(topic_terms(rest)) <= ENOUGH_TOPIC


def _on_topic(paragraphs: list[str], embedder: Embedder) -> list[str]:
    """The last question, with those of the opening and the nearby paragraphs that are about the same thing."""
    nearby = list(range(len(paragraphs)))[-2 * NEARBY_PARAGRAPHS :]
    last = max((place for place in nearby if _asks(paragraphs[place])), default=nearby[-1])
    first, topic = last, topic_terms(paragraphs[last])
    while first > 0 and len(topic) < ENOUGH_TOPIC:
        first -= 1
        topic |= topic_terms(paragraphs[first])
    core = range(first, last + 1)
    others = sorted({0, *nearby[-NEARBY_PARAGRAPHS:], *range(max(first - 2, 0), first)} - set(core))
    question = last_words(" ".join(paragraphs[first : last + 1]), PARAGRAPH_WORDS)
    vectors = embedder.embed_queries([question, *(first_words(paragraphs[place], 40) for place in others)])
    cosines = vectors[1:] @ vectors[0]
    related = [place for place, cosine in zip(others, cosines, strict=True) if embedder.similarity(cosine) > SAME_TOPIC]
    return [paragraphs[place] for place in sorted([*core, *related])]
