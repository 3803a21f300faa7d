"""Convert IRIs to entity ids, and RDF literals to the values of statements."""

import re
from collections.abc import Sequence
from functools import lru_cache

from kvqa_build.crawl.sources.graph.dates import (
    DAY_PRECISION,
    MONTH_PRECISION,
    YEAR_PRECISION,
    convert_to_wikibase_time,
)
from kvqa_build.crawl.sources.graph.store import StatementValue
from kvqa_build.inputs.identifiers import infer_ids

_SECONDS_PER_UNIT = {"hour": 3600, "minute": 60, "second": 1}  # in the order of the groups of `_DURATION`
_IMPLICIT_UNIT = "implicit"  # A number without a unit is assumed to be in the unit of its relation.

_KNOWN_IRI_PREFIX = re.compile(r"https?://(www\.|m\.)?(wikidata\.org|imdb\.com|openlibrary\.org)/|urn:isbn:")
_PRECISION_BY_DATATYPE = {
    "gYear": YEAR_PRECISION,
    "gYearMonth": MONTH_PRECISION,
    "date": DAY_PRECISION,
    "dateTime": DAY_PRECISION,
}
_DATE = re.compile(r"-?(?!0000)\d{4}(-(0[1-9]|1[0-2])(-([0-2]\d|3[01])(T.*)?)?)?(Z|[+-]\d\d:\d\d)?")
_DURATION = re.compile(r"PT(?=\d)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?")


def normalize_iri(iri: str) -> str:
    return iri.replace("https://schema.org/", "http://schema.org/")


@lru_cache(maxsize=1 << 16)
def convert_iri_to_id(iri: str) -> str:
    external_ids = infer_ids(iri.removeprefix("urn:")) if _KNOWN_IRI_PREFIX.match(iri) else []
    return external_ids[0] if external_ids else f"iri:{normalize_iri(iri)}"


def parse_literal(text: str, datatype: str, language: str | None, crawl_languages: Sequence[str]) -> StatementValue:
    datatype = datatype.removeprefix("http://www.w3.org/2001/XMLSchema#")
    if (precision := _PRECISION_BY_DATATYPE.get(datatype)) and _DATE.fullmatch(text):
        return StatementValue("time", convert_to_wikibase_time(text, precision), precision)
    if duration := _DURATION.fullmatch(text):
        amounts = zip(duration.groups(), _SECONDS_PER_UNIT.values(), strict=True)
        total_seconds = sum(float(amount or 0) * unit_seconds for amount, unit_seconds in amounts)
        return StatementValue("quantity", str(total_seconds), unit="second")
    if datatype in ("decimal", "double", "float"):  # In these, the point in "1.234" cannot be a thousands separator.
        if integer_match := re.fullmatch(r"(\d+)(\.0*)?", text):
            return StatementValue("string", integer_match[1])
        return StatementValue("quantity", text, unit=_IMPLICIT_UNIT)
    if language and (language := language.lower()) not in crawl_languages:
        language = language.partition("-")[0]  # "en-gb" also counts as "en".
    return StatementValue("string", text, language=language)


def get_unit_factors(relation_unit: str | None) -> dict[str, float]:
    """Map each unit that `parse_literal` returns to the factor that converts it to `relation_unit`, if there is one."""
    factors: dict[str, float] = {_IMPLICIT_UNIT: 1}
    if relation_unit in _SECONDS_PER_UNIT:
        factors["second"] = 1 / _SECONDS_PER_UNIT[relation_unit]
    return factors
