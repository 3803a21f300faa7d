"""Parse external ids, in the many forms that users write them, to the stored form `scheme:id`."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import cycle
from operator import mul
from typing import Literal

Scheme = Literal["wikidata", "imdb", "isbn", "asin", "openlibrary"]

# The default names of the columns that contain ids of one scheme.
ID_COLUMNS: dict[Scheme, tuple[str, ...]] = {
    "wikidata": ("wikidata_id", "wikidata", "qid"),
    "imdb": ("imdb_id", "imdb", "tconst"),
    "isbn": ("isbn13", "isbn", "isbn10"),
    "asin": ("asin",),
    "openlibrary": ("openlibrary_id",),
}
# In these columns, the form of each id must determine its scheme.
UNTYPED_ID_COLUMNS = ("id", "anchor_id", "entity_id", "anchor", "item")

_STORED_ID = re.compile(r"(iri|nsi|openlibrary):\S+|[a-z][a-z0-9_]*:[0-9a-f]{16}")
_SCIENTIFIC_NOTATION = re.compile(r"\d([.,]\d+)?E\+?\d\d?")
_ISBN_FORMATTING = re.compile(r"""^(?:ISBN(?:-?1[03]\b)?|ASIN):?|\.0$|[\s'"=\-\u2010-\u2015]""")
_WIKIDATA_ID = re.compile(r"(?:WIKIDATA:|WD:|.*WIKIDATA\.ORG/\w+/)?(Q[1-9]\d*)")
_IMDB_ID = re.compile(r"(?:IMDB:|.*IMDB\.COM/(?:\w+/)+?)?(TT|NM|CO)?(\d{1,8})(?:\.0|/.*)?")
_OPENLIBRARY_ID = re.compile(r"(?:OPENLIBRARY:|.*/)?(OL\d+[WMA])(?:/.*)?")
_ISBN10 = re.compile(r"\d{6,9}[\dX]", re.ASCII)  # A spreadsheet may have removed up to three leading zeros.
_ISBN13 = re.compile(r"97[89]\d{10}", re.ASCII)
_ASIN = re.compile(r"B[\dA-Z]{9}")


class InvalidIdError(ValueError):
    """The message is a stored reject reason."""


def parse_id(scheme: Scheme, text: str) -> list[str]:
    """Return the ids that `text` denotes. There can be two, because a book's ASIN is usually also its ISBN."""
    text = text.strip().upper()
    if _SCIENTIFIC_NOTATION.fullmatch(text):
        raise InvalidIdError("id destroyed by a spreadsheet's rounding")
    if ids := _PARSERS[scheme](text):
        return ids
    raise InvalidIdError(f"not a valid {scheme} id")


def parse_ids(raw_ids: Iterable[tuple[Scheme, str]]) -> tuple[list[str], list[tuple[str, str]]]:
    """Return the valid ids in order, and (reject reason, text) for each invalid one."""
    ids, invalid_ids = [], []
    for scheme, text in raw_ids:
        try:
            ids += parse_id(scheme, text)
        except InvalidIdError as error:
            invalid_ids.append((str(error), text))
    return ids, invalid_ids


def infer_ids(text: str) -> list[str]:
    """Return the ids that `text` denotes if its form determines the scheme. A number alone can only be an ISBN."""
    text = text.strip().upper()
    # "CO2" and "Braveheart" would be valid in a column of IMDb ids or ASINs, but here they are names.
    imdb = _parse_imdb_id(text) if re.search(r"(TT|NM|CO)\d{5}|IMDB", text) else []
    asin = _parse_asin(text) if re.fullmatch(r"ASIN.*|B0\w{8}", text) else []
    return _parse_wikidata_id(text) or imdb or _parse_openlibrary_id(text) or _parse_isbn(text) or asin


def extract_ids(text: str, scheme: Scheme | None = None) -> list[str]:
    """Like `parse_id` or, without `scheme`, `infer_ids`, but accept stored ids and IRIs too, and never raise."""
    if scheme:
        with suppress(InvalidIdError):
            return parse_id(scheme, text)
        return []
    if _STORED_ID.fullmatch(text):
        return [text]
    return infer_ids(text) or ([f"iri:{text}"] if re.fullmatch(r"https?://\S+", text) else [])


def _parse_wikidata_id(text: str) -> list[str]:
    match = _WIKIDATA_ID.fullmatch(text)
    return [f"wikidata:{match[1]}"] if match else []


def _parse_imdb_id(text: str) -> list[str]:
    match = _IMDB_ID.fullmatch(text)
    return [f"imdb:{(match[1] or 'tt').lower()}{int(match[2]):07}"] if match else []


def _parse_openlibrary_id(text: str) -> list[str]:
    match = _OPENLIBRARY_ID.fullmatch(text)
    return [f"openlibrary:{match[1]}"] if match else []


def _parse_isbn(text: str) -> list[str]:
    code = _ISBN_FORMATTING.sub("", text)
    if _ISBN10.fullmatch(code):
        code = code.zfill(10)
        if code == _append_isbn10_check_digit(code[:9]):
            return [f"isbn:{_append_isbn13_check_digit('978' + code[:9])}"]
    elif _ISBN13.fullmatch(code) and code == _append_isbn13_check_digit(code[:12]):
        return [f"isbn:{code}"]
    return []


def convert_to_isbn10(isbn13: str) -> str | None:
    return _append_isbn10_check_digit(isbn13[3:12]) if isbn13.startswith("978") else None


def _append_isbn10_check_digit(digits: str) -> str:
    return digits + "0123456789X"[sum(map(mul, range(1, 10), map(int, digits))) % 11]


def _append_isbn13_check_digit(digits: str) -> str:
    return f"{digits}{-sum(map(mul, cycle((1, 3)), map(int, digits))) % 10}"


def _parse_asin(text: str) -> list[str]:
    code = _ISBN_FORMATTING.sub("", text)
    if _ASIN.fullmatch(code) or _ISBN10.fullmatch(code):
        return [*_parse_isbn(code), f"asin:{code.zfill(10)}"]
    return []


_PARSERS: dict[Scheme, Callable[[str], list[str]]] = {
    "wikidata": _parse_wikidata_id,
    "imdb": _parse_imdb_id,
    "isbn": _parse_isbn,
    "asin": _parse_asin,
    "openlibrary": _parse_openlibrary_id,
}
