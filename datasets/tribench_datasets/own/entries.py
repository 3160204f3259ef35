"""Classifies one entry of a table: missing, a number, a date or text."""

import re
import unicodedata

# pandas' usual markers, then those of spreadsheets and statistics offices.
MISSING = {"", "na", "n/a", "nan", "-nan", "null", "none", "<na>", "#n/a", "#na", "nat", "#n/a n/a"}
MISSING |= {"1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan", "?", "-", "--", "–", "—", ".", "..", ":"}

_UNITS = re.compile(r"[$€£¥%]")
_SPACED = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:\{other}\d{{3}})+|\d+)(?:\{mark}\d*)?|\{mark}\d+)(?:e[+-]?\d+)?",
        re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
CLOCK = re.compile(r"\d\d?(?::\d\d(?::\d\d(?:\.\d+)?)?|\.\d\d\.\d\d)(?: ?[ap]m)?", re.IGNORECASE)
_YEAR = r"([12]\d{3})"
_PERIOD = r"(m(?:0?[1-9]|1[0-2])|q[1-4]|w(?:[0-4]?[1-9]|[1-5]0|5[1-3]))"
PERIOD = re.compile(rf"{_YEAR}[-_/ ]?{_PERIOD}|{_PERIOD}[-_/ ]?{_YEAR}", re.IGNORECASE)
_DAYS = [
    r"\d{4}[-/]\d\d?|\d\d?[-/]\d{4}",  # 1949-01
    r"\d{1,4}([-/.])\d\d?\1(?:\d\d?|\d{4})",  # 31.01.1949
    rf"(?:\d\d?[- .]+|\d{{4}}[- ])?{_MONTH}(?:[- ,]+\d{{1,4}}){{1,2}}",  # 31 Jan 1949
    rf"\d{{4}}[- ]{_MONTH}",
    PERIOD.pattern,
]
DATE = re.compile(rf"(?:{'|'.join(_DAYS)})(?:[ t,]+\d\d?:.*)?", re.IGNORECASE)


def folded(name: object) -> str:
    """For matching names and levels, whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(text: str, mark: str) -> float | None:
    """Parses with this decimal mark; the other mark may group thousands."""
    text = _UNITS.sub("", unicodedata.normalize("NFKC", text)).strip().replace("−", "-")
    text = _SPACED.sub("", text)
    if text.startswith("(") and text.endswith(")"):  # accounts write -5 as (5)
        text = "-" + text[1:-1].strip()
    if not _NUMBERS[mark].fullmatch(text):
        return None
    return float(text.replace("," if mark == "." else ".", "").replace(",", "."))


def kind(text: str) -> str:
    """One of empty, missing, number, date and text."""
    text = text.strip()
    if _NUMBERS["."].fullmatch(text):  # by far the commonest
        return "number"
    if text.casefold() in MISSING:
        return "missing" if text else "empty"
    if number(text, ".") is not None or number(text, ",") is not None:
        return "number"
    return "date" if DATE.fullmatch(text) or CLOCK.fullmatch(text) else "text"
