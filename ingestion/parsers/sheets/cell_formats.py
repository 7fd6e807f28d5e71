"""Show a stored number as its Excel format does: 731 as "00731", 0.25 as "25%"."""

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import takewhile

BUILT_IN = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??",
    5: "$#,##0;($#,##0)", 6: "$#,##0;($#,##0)", 7: "$#,##0.00;($#,##0.00)", 8: "$#,##0.00;($#,##0.00)",
    14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM",
    20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss", 48: "0.0E+0",
    37: "#,##0;(#,##0)", 38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)", 40: "#,##0.00;(#,##0.00)",
    41: "#,##0;(#,##0)", 42: "$#,##0;$(#,##0)", 43: "#,##0.00;(#,##0.00)", 44: "$#,##0.00;$(#,##0.00)",
    **dict.fromkeys([*range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),  # East Asian dates
}  # fmt: skip

_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]0+|y+|m+|d+|h+|s+|.', re.IGNORECASE)
_CLOCK = re.compile(r"y+|m+|d+|h+|s+|\[(h+|m+|s+)\]", re.IGNORECASE)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[\d.]+)\]")
_DIGITS = ("0", "#", "?")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def show(number: float, code: str, from_1904: bool = False) -> str:
    tokens, signed = _section(number, code)
    try:
        if any(map(_CLOCK.fullmatch, tokens)):
            return _show_time(number, tokens, from_1904)
        text = _show_number(abs(number), tokens)
    except (ArithmeticError, ValueError):  # such as a date after the year 9999, for which Excel shows "####"
        return _general(number)
    return f"-{text}" if signed and number < 0 and text else text


def _general(number: float) -> str:
    return str(int(number)) if number % 1 == 0 and abs(number) < 1e21 else f"{number:.15g}"


@lru_cache(maxsize=512)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code if code and code != "@" else "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections[:3]


def _section(number: float, code: str) -> tuple[list[str], bool]:
    """The part of the format for this number, and whether a minus sign is still to be added."""
    sections = [section for section in _sections(code) if "@" not in section] or [["General"]]
    if _CONDITION.search(code):
        for section in sections:
            condition = _CONDITION.search("".join(section))
            limit = float(condition[2]) if condition else 0
            if not condition or ("<" if number < limit else ">" if number > limit else "=") in condition[1]:
                return section, not (condition and condition[1] == "<" and limit <= 0)
    index = 1 if number < 0 else 2 if number == 0 else 0
    return (sections[index], False) if index < len(sections) else (sections[0], True)


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]  # a currency, then its locale
    return {'"': token[1:-1], "\\": token[1:], "_": " ", "*": " ", "[": ""}.get(token[0], token)


def _show_number(number: float, tokens: list[str]) -> str:
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return "".join(_general(number) if token.lower() == "general" else _literal(token) for token in tokens)
    first, last = places[0] - (tokens[max(places[0] - 1, 0)] == "."), places[-1] + 1
    value = Decimal(f"{number:.15g}").scaleb(2 * tokens.count("%"))
    while tokens[last : last + 1] == [","]:  # each trailing comma counts in thousands
        value, tokens = value.scaleb(-3), tokens[:last] + tokens[last + 1 :]
    pattern = tokens[first:last]
    point = pattern.index(".") if pattern.count(".") == 1 else len(pattern)
    decimals = [token for token in pattern[point:] if token in _DIGITS]

    if tokens[last:] and tokens[last][:2].lower() in ("e+", "e-"):
        text, last = f"{float(value):.{len(decimals)}E}", last + 1
    elif "?" in pattern and "/" in tokens:
        slash = tokens.index("/")
        last = slash + 1 + len(list(takewhile(lambda token: token in _DIGITS or token.isdigit(), tokens[slash + 1 :])))
        whole, part = divmod(Fraction(value).limit_denominator(10 ** max(last - slash - 1, 2) - 1), 1)
        text = " ".join(str(piece) for piece in (whole, part) if piece) or "0"
    else:
        rounded = _ROUNDING.quantize(value, Decimal(1).scaleb(-len(decimals)))
        digits, _, fraction = f"{rounded:f}".partition(".")
        fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
        text = _fill(digits.lstrip("0"), pattern[:point]) + (f".{fraction}" if fraction else "")
    return "".join([*map(_literal, tokens[:first]), text, *map(_literal, tokens[last:])]).strip()


def _fill(digits: str, pattern: list[str]) -> str:
    """Put a whole number into a pattern from the right, as in "(000) 000-0000"."""
    digits = digits.zfill(pattern.count("0"))
    if "," in pattern:
        return f"{int(digits):,}" if digits else ""
    text = ""
    for token in reversed(pattern):
        if token in _DIGITS:
            digits, text = digits[:-1], digits[-1:] + text
        else:
            text = _literal(token) + text
    return digits + text


def _show_time(days: float, tokens: list[str], from_1904: bool) -> str:
    """A date in digits alone becomes 2025-03-01, since the sheet's 03/01/25 depends on who is looking at it."""
    decimals = "".join(takewhile("0".__eq__, tokens[tokens.index(".") + 1 :])) if "." in tokens else ""
    seconds, fraction = divmod(round(days * 86400 * 10 ** len(decimals)), 10 ** len(decimals))
    fraction_digits = iter(str(fraction).zfill(len(decimals)))
    origin = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30 if days >= 61 else 31)
    moment = origin + timedelta(seconds=seconds)
    codes = [token.lower() for token in tokens]
    fields = [index for index, code in enumerate(codes) if _CLOCK.fullmatch(code)]
    for position, index in enumerate(fields):  # "m" beside hours or seconds is minutes
        before, after = (
            codes[fields[position - 1]] if position else "",
            codes[fields[min(position + 1, len(fields) - 1)]],
        )
        if codes[index] in ("m", "mm") and ("h" in before or "s" in after):
            codes[index] = codes[index].upper()
    dated = [index for index in fields if codes[index][0] in "ymd"]
    hour = (moment.hour % 12 or 12) if {"am/pm", "a/p"} & set(codes) else moment.hour
    numbers = {"h": hour, "M": moment.minute, "s": moment.second, "d": moment.day, "m": moment.month}
    words = {"ddd": "%a", "dddd": "%A", "mmm": "%b", "mmmm": "%B", "mmmmm": "%b", "am/pm": "%p", "a/p": "%p"}
    words |= {"y": "%y", "yy": "%y", "yyy": "%Y", "yyyy": "%Y"}

    parts = []
    for token, code in zip(tokens, codes, strict=True):
        if code in words:
            parts.append(moment.strftime(words[code]))
        elif code[0] in numbers:
            parts.append(str(numbers[code[0]]).zfill(len(code)))
        elif _CLOCK.fullmatch(code):
            parts.append(str(seconds // {"h": 3600, "m": 60, "s": 1}[code[1]]).zfill(len(code) - 2))
        else:
            parts.append(next(fraction_digits, "0") if token == "0" else _literal(token))
    if {codes[index][0] for index in dated} == set("ymd") and not any(code.startswith("mmm") for code in codes):
        parts[dated[0] : dated[-1] + 1] = [moment.date().isoformat()]
    return "".join(parts).strip()
