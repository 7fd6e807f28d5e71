"""Finds the sentences of an answer, and tells claims from what is said around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from retrieval.support.statements import Statement
from retrieval.text.sentences import STEP, sentence_spans

_LINE_MARK = re.compile(rf"(?:[>#|+]+\s*|{STEP.pattern}|\**Step \d+[:.]\**)*\s*")
_FENCED = re.compile(r"```[^\n]*\n\s*(.*?)\s*(?:```)?", re.DOTALL)
_TABLE_RULE = re.compile(r" *\n[ |:]*-+[ :]*\|[- |:]*(?:\n|$)")
# By their shape, in any language.
_SALUTATION = re.compile(r"\S+(?: \S+){0,5},")
_SIGNATURE = re.compile(r"[\w-]+(?: [\w-]+){0,3}")
_CLAUSE_END = re.compile(r"[,;:!]\s|\s(?:but|however|[-–—])\s")
_COURTESY = re.compile(
    r"""(?ix)\W*(?:
    (?:of\ course|certainly|absolutely|excellent|perfect|congratulations|(?:that(?:['’]s|\ is)\ )?correct)\W*$
    |(?:vielen\ |herzlichen\ )?danke?|merci|(?:muchas\ )?gracias|grazie|obrigad[oa]|bedankt|hallo|bonjour|hola
    |hi|hello|hey|dear|greetings|good\ (?:morning|afternoon|evening)|(?:many\ )?thanks|thank\ you|sincerely|cheers
    |(?:\w+\ )?regards|best\ wishes|all\ the\ best|best\W*$|yours\ \w+|have\ a\ \w+\ day|you(?:['’]re|\ are)\ welcome
    |(?:(?:i|we)(?:['’]m|['’]re|\ am|\ are)?\ )?(?:\w+\ ){0,2}
        (?:sorry|apologi[sz]e|hope|appreciate|happy\ to|glad|here\ to\ help)
    |(?:i|we)\ understand|(?:please\ )?(?:let\ (?:me|us)\ know|feel\ free|(?:do\ not|don['’]t)\ hesitate|reach\ out)
    |(?:if|should)\ you\ (?:have|need)\ (?:\w+\ ){0,3}(?:questions?|help|assistance|anything)
    |(?:\w+\ ){0,3}(?:support|team)\W*$(?<![.!])|your\ name\W*$
    |i\ (?:do\ not|don['’]t|could\ not|couldn['’]t|cannot|can['’]t)\ (?:have|know|find|see)
    |the\ (?:\w+\ )?(?:passages?|documents?|sources?)\ (?:do|does)(?:\ not|n['’]t)
    )(?!\w)"""
)


@dataclass(frozen=True, kw_only=True)
class Claim:
    opening: int  # before its list mark or fence
    start: int
    end: int
    statement: Statement
    is_aside: bool = False  # a greeting, lead-in, heading or question, of which only the figures can be wrong
    is_code: bool = False


def find_claims(answer: str) -> Iterator[Claim]:
    for span in sentence_spans(answer):
        if fenced := _FENCED.fullmatch(answer, span.start, span.end):
            start, end = fenced.span(1)
            yield Claim(opening=span.start, start=start, end=end, statement=Statement.of(fenced[1]), is_code=True)
            continue
        mark = _LINE_MARK.match(answer, span.start, span.end)
        assert mark
        body = answer[mark.end() : span.end].rstrip("| ")
        is_title = "#" in mark[0] or bool(_TABLE_RULE.match(answer, span.end) or re.fullmatch(r"\*\*[^*.]+\*\*", body))
        is_line = not mark[0] and answer[: span.start][-1:] in {"", "\n"}
        is_salute = is_line and bool(_SALUTATION.fullmatch(body) or (span.start and _SIGNATURE.fullmatch(body)))
        for start, end, _ in sentence_spans(body):
            yield _claim(
                body[start:end], mark.end() + start if start else span.start, mark.end() + start, is_title or is_salute
            )


def _claim(text: str, opening: int, start: int, is_frame: bool) -> Claim:
    clauses = _CLAUSE_END.split(text)
    said = [clause for clause in clauses if not _COURTESY.match(clause)]
    statement = whole = Statement.of(text)
    is_aside = is_frame or text.rstrip("* ").endswith((":", "?", "：", "？")) or not (whole.words or whole.figures)
    if len(said) < len(clauses):
        rest = Statement.of(", ".join(said))
        if len(rest.words) > 1:  # "Sorry, opened items are not refunded" is a claim; "Hello, Anna" is none
            statement = rest
        else:
            is_aside = True
    return Claim(opening=opening, start=start, end=start + len(text), statement=statement, is_aside=is_aside)
