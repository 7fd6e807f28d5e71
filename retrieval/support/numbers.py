"""The value of a number, however it is spelt."""

import re
from decimal import Decimal

_SMALL = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen
    """.split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_VALUES = (
    {word: value for value, word in enumerate(_SMALL)}
    | {word: 10 * value for value, word in enumerate(_TENS, 2)}
    | {word: value for value, word in enumerate(_ORDINALS, 1)}
    | {"once": 1, "twice": 2}
)
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9}

SCALE = "dozen|hundred|thousand|million|billion"
_UNDER_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_SMALL[1:10])}))?|{'|'.join(_SMALL)})\b"
IN_WORDS = (
    rf"(?:{_UNDER_100}|a(?= (?:{SCALE})\b))(?: (?:{SCALE})\b(?:(?: and)? {_UNDER_100})?){{0,4}}"
    rf"|(?:{'|'.join(_ORDINALS)}|once|twice)\b"
)
IN_DIGITS = r"\d{1,3}(?:[\u00a0\u202f'’]\d{3}|\x20000)+\b(?:[.,]\d+)?|\d+(?:[.,]\d+)*"

_GROUPED = re.compile(r"([1-9]\d{0,2}(?:([.,])\d{2,3})*?([.,])\d{3})(?:(?!\3)[.,](\d+))?")
_PLAIN = re.compile(r"\d{1,30}(?:[.,]\d{1,30})?")


def value_of_words(spelling: str) -> str:
    total = group = 0
    for word in re.split("[- ]", spelling.casefold()):
        group += _VALUES.get(word, 0)
        if scale := _SCALES.get(word):
            group = (group or 1) * scale
            if scale >= 1000:
                total, group = total + group, 0
    return str(total + group)


def values_of_digits(spelling: str, scale: str = "") -> set[str]:
    """Each way to read it: 1.000 is one in London and a thousand in Berlin."""
    digits = re.sub(r"[\s'’]", "", spelling)
    readings = []
    if len(digits) < 30 and (grouped := _GROUPED.fullmatch(digits)):
        readings.append(f"{re.sub('[.,]', '', grouped[1])}.{grouped[4] or 0}")
    if _PLAIN.fullmatch(digits) and not (readings and "," in digits):
        readings.append(digits.replace(",", "."))
    factor = _SCALES.get(scale.casefold(), 1)
    return {f"{(Decimal(reading) * factor).normalize():f}" for reading in readings} or {digits}
