"""Load the English grammar macros and the table of countries into a database."""

from functools import cache
from importlib.resources import files
from itertools import chain

import msgspec

from kvqa_build.domain.english import TEXT_ERROR_PATTERNS
from kvqa_build.engine.database import Database
from kvqa_build.knowledge.tables import COUNTRIES


class _CountryFile(msgspec.Struct):
    """The content of `domain/places.yaml`."""

    demonyms: dict[str, list[str]]
    overlapping: list[list[str]]
    with_the: list[str]
    proper: list[str]


def load_english_rules(db: Database) -> None:
    """Define the macros of `english.sql` and create `COUNTRIES`. The SQL in `SLOT_FORMATS` needs both."""
    country_file = _read_country_file()
    proper_words = " ".join((*country_file.demonyms, *country_file.proper))
    db.execute("SET VARIABLE proper_words = split($words, ' ')", words=proper_words)
    for name, pattern in TEXT_ERROR_PATTERNS.items():
        db.execute(f"SET VARIABLE {name} = $pattern", pattern=pattern)
    db.execute_script(__package__, "english.sql")
    load_countries(db)


def load_countries(db: Database) -> None:
    """Create `COUNTRIES`."""
    country_file = _read_country_file()
    demonyms = {name: demonym for demonym, names in country_file.demonyms.items() for name in names}
    # A country is identified by its demonym if it has one, so that all its names get the same region.
    regions = {demonyms.get(name, name): names[0] for names in country_file.overlapping for name in names}
    records = []
    for name in {*demonyms, *country_file.with_the, *chain.from_iterable(country_file.overlapping)}:
        country = demonyms.get(name, name)
        records.append((name, demonyms.get(name), regions.get(country, country), name in country_file.with_the))
    db.load_records("country_names", records, name="VARCHAR", demonym="VARCHAR", region="VARCHAR", takes_the="BOOLEAN")
    db.create_table_as(
        COUNTRIES, "SELECT DISTINCT normalize_name(name) AS key, demonym, region, takes_the FROM country_names"
    )
    db.drop_tables("country_names")


@cache
def _read_country_file() -> _CountryFile:
    return msgspec.yaml.decode(files("kvqa_build.domain").joinpath("places.yaml").read_bytes(), type=_CountryFile)
