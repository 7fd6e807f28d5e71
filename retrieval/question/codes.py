"""Identifiers in a question: error codes, order numbers, versions, file names and the like."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise

from retrieval.question.query import MOST_WORDS, Query, both_ends
from retrieval.text.terms import MAX_TERM_LENGTH, terms, tokens, topic_terms, unstemmed, whole_term, without_apostrophe

MOST_CODES = 4

# How many topic terms a question may have beside its code, for the code to keep each role.
BESIDE_SUBJECT = 2
BESIDE_KEY = 12

_CLEAR = re.compile(
    r"""(?x)
    0[xX][\da-fA-F]{4,} | (?=.*\d)(?=.*[a-fA-F])[\da-fA-F]{8,}  # 0x8004010F
    | [A-Za-z]+(?:[-_][A-Za-z]+)*[-_]?\d{3,}[\w-]*              # E4012, ORD-1002
    | [A-Za-z][A-Za-z\d]*(?:_[A-Za-z\d]+)+                      # ERR_504_TIMEOUT
    """
)
_POSSIBLE = re.compile(
    r"""(?x)
    [vV]?\d+(?:\.\d+){2,} | \d{3,}(?:-\d+)*                     # 2.4.1, 504
    | [A-Za-z][\w.-]*\d[\w.-]* | \d+[A-Za-z-]+\d[\w-]*          # E42, MV-82, 4XK-200
    | [\w.-]{2,}\.(?i:exe|dll|sys|msi|jar|log|ini|cfg|conf|config|xml|json|ya?ml|sh|bat|ps1|py|so|dat|db|zip|pdf|csv)
    | (?:[A-Z]+[a-z]+[-.]?){3,}                                 # AccessDeniedException, Get-SendConnector
    """
)
_AMOUNT_OR_DATE = re.compile(r"(?:19|20)\d\d(?:-\d\d){0,2}|[1-9]\d?0+")
_CUE = re.compile(r"(?i)err|error|code|status|order|ticket|invoice|sku|event|id")
_SERIES = re.compile(r"[A-Z]{1,5}")
_NUMBER_IN_SERIES = re.compile(r"([A-Za-z]+)[-_]?(\d+)")
_LONG_NAME = 16  # letters; longer than nearly any word, so an identifier typed in lower case


class Role(Enum):
    SUBJECT = auto()  # the question is about little else
    KEY = auto()  # an unmistakable identifier in a short question
    PASSING = auto()  # the same in a long one, where pasted logs bring many


@dataclass(frozen=True, kw_only=True)
class Code:
    spelling: str
    term: str
    role: Role
    certain: bool  # False if it may be a word or a quantity, whose absence means nothing
    inherited: bool = False  # from an earlier turn
    series: str = ""  # the capitals typed before a bare number, as in "ORD 1002"

    def is_mistaken_in(self, text: str) -> bool:
        """Whether a text has the code's term only by way of another code."""
        if not self.series and not ("_" in self.spelling and self.term.isalpha()):
            return False
        words = (part for token in tokens(text) for part in token.split("."))
        others = [self._is_other(word) for word in words if self.term in terms(word)]
        return bool(others) and all(others)

    def _is_other(self, word: str) -> bool:
        """INV-1002 has the number of ORD 1002, and ERR_CONNECTED has the stem of ERR_CONNECTION."""
        if self.series:
            other = _NUMBER_IN_SERIES.fullmatch(word)
            letters = other[1].upper() if other and not _CUE.fullmatch(other[1]) else ""
            return len(letters) == len(self.series) and letters != self.series
        return "_" in word and whole_term(word) == self.term and unstemmed(word) != unstemmed(self.spelling)


def codes_in(query: Query) -> list[Code]:
    """A follow-up that says little, such as "how do I fix it?", is still about the code before it."""
    if (own := _find_codes(query.text)) or len(query.topic) > BESIDE_SUBJECT:
        return own
    for text in [turn.text for turn in query.turns if turn.role == "user"]:
        if earlier := [code for code in _find_codes(text) if code.certain and code.role != Role.PASSING]:
            return [replace(code, inherited=True, certain=not query.topic) for code in earlier]
        if len(topic_terms(both_ends(text, MOST_WORDS))) > BESIDE_SUBJECT:
            break
    return []


def _find_codes(text: str) -> list[Code]:
    text = both_ends(text, MOST_WORDS)
    words = [without_apostrophe(token) for token in tokens(text)]
    found: dict[str, Code] = {}
    for before, word in pairwise(["", *words]):
        if code := _as_code(word, before):
            found.setdefault(code.term, code)
    beside = len(topic_terms(text) - found.keys())
    role = Role.SUBJECT if beside <= BESIDE_SUBJECT else Role.KEY if beside <= BESIDE_KEY else Role.PASSING
    codes = [
        replace(code, role=role, certain=code.certain or (not beside and bool(_POSSIBLE.fullmatch(code.spelling))))
        for code in found.values()
        if code.certain or role == Role.SUBJECT
    ]
    return codes[:MOST_CODES]


def _as_code(word: str, before: str) -> Code | None:
    """By its shape and the word before it. The rest of the question decides its role."""
    cued = bool(_CUE.fullmatch(before))
    if len(word) > MAX_TERM_LENGTH or (_AMOUNT_OR_DATE.fullmatch(word) and not cued):
        return None
    certain = bool(_CLEAR.fullmatch(word) or (cued and _POSSIBLE.fullmatch(word)))
    if not (certain or _POSSIBLE.fullmatch(word) or (len(word) >= _LONG_NAME and word.isascii())):
        return None
    series = before if word.isdigit() and not cued and _SERIES.fullmatch(before) else ""
    return Code(spelling=word, term=whole_term(word), role=Role.PASSING, certain=certain, series=series)
