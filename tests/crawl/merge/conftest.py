import pytest

from tests.support.files import write_csv
from tests.support.imdb import write_imdb
from tests.support.wikidata import write_dump_source


@pytest.fixture
def write_sources(tmp_path):
    """A function that writes each list of Wikidata items or catalogue records, and returns the `--source` values."""

    def write_source(index, records):
        if "claims" in records[0]:
            return write_dump_source(tmp_path / f"{index}.json", records)
        return f"catalogue={write_csv(tmp_path / f'{index}.csv', records)}"

    return lambda *record_lists: [write_source(index, records) for index, records in enumerate(record_lists)]


@pytest.fixture
def imdb_source(tmp_path):
    """An IMDb source with one film, "Dusk"."""
    directory = write_imdb(
        tmp_path / "imdb",
        title_basics=[
            {
                "tconst": "tt0000001",
                "titleType": "movie",
                "primaryTitle": "Dusk",
                "startYear": 1990,
                "genres": "Drama,Sci-Fi",
            }
        ],
        title_crew=[{"tconst": "tt0000001", "directors": "nm0000001,nm0000002"}],
        name_basics=[
            {"nconst": "nm0000001", "primaryName": "Andrey Volkovskiy"},
            {"nconst": "nm0000002", "primaryName": "The Duke"},
        ],
    )
    return f"imdb={directory}"
