"""Crawling the IMDb TSV files."""

import gzip

import pytest

from kvqa_build import KvqaError
from tests.support.imdb import write_imdb
from tests.support.questions import generate_all_questions
from tests.support.results import read_anchors, read_answers, read_fact_values, read_reject_reasons, read_rows


def make_title_record(tconst, title, **columns):
    return {"tconst": tconst, "titleType": "movie", "primaryTitle": title, **columns}


@pytest.fixture
def imdb_directory(tmp_path):
    return write_imdb(
        tmp_path / "imdb [2027]",
        title_basics=[
            make_title_record("tt0000001", '"Open', startYear=1999, genres="Crime,Drama", runtimeMinutes=90),
            make_title_record("tt0000002", "Middle", originalTitle="Milieu"),
            make_title_record("tt10000003", 'Close"', startYear=2001),
            make_title_record("tt10000003", 'Close"', startYear=2001),
            make_title_record("tt0000004", "Pilot", titleType="tvEpisode"),
        ],
        title_crew=[
            {"tconst": "tt0000001", "directors": "nm0000001,nm0000002", "writers": "nm0000001,nm0000009"},
            {"tconst": "tt0000002", "writers": "nm0000002"},
        ],
        title_principals=[
            {"tconst": "tt0000001", "nconst": "nm0000002", "category": "actress"},
            {"tconst": "tt0000001", "nconst": "nm0000001", "category": "director"},
            {"tconst": "tt10000003", "nconst": "nm0000001", "category": "director"},
        ],
        name_basics=[
            {"nconst": "nm0000001", "primaryName": "Al Roth", "birthYear": 1950},
            {"nconst": "nm0000002", "primaryName": "Bo Lind"},
        ],
    )


def test_titles_and_facts_are_read_without_csv_unquoting(dataset, imdb_directory):
    dataset.crawl("movie", f"imdb={imdb_directory}")
    assert {label: row["aliases"] for label, row in read_anchors(dataset).items()} == {
        '"Open': [],
        "Middle": ["Milieu"],
        'Close"': [],
    }
    assert read_fact_values(dataset, "release_date") == {'"Open': ["1999"], 'Close"': ["2001"]}
    assert read_fact_values(dataset, "genre") == {'"Open': ["Crime", "Drama"]}
    assert read_fact_values(dataset, "cast") == {'"Open': ["Bo Lind"]}
    assert read_fact_values(dataset, "birth_date") == {"Al Roth": ["1950"]}


def test_possibly_incomplete_crew_list_has_no_question(dataset, imdb_directory):
    dataset.crawl("movie", f"imdb={imdb_directory}")
    assert read_fact_values(dataset, "writer") == {'"Open': ["Al Roth"], "Middle": ["Bo Lind"]}
    assert read_fact_values(dataset, "director")['Close"'] == ["Al Roth"]
    assert read_reject_reasons(dataset, "crawl") == {
        "value has no name in the source": 1,
        "no question: title.crew lacks a name in title.principals": 1,
        "title of another type": 1,
    }
    generate_all_questions(dataset, "writer", "director")
    assert read_answers(dataset, "writer") == {"Middle": ["Bo Lind"]}
    assert read_answers(dataset, "director") == {'"Open': ["Al Roth", "Bo Lind"]}


def test_listed_anchors_are_selected_regardless_of_title_type(dataset, imdb_directory, tmp_path):
    anchors_path = tmp_path / "anchors.csv"
    anchors_path.write_text("Title;IMDb ID\nPilot;4\nMiddle;tt0000002\nLost;tt0000077\n")
    dataset.crawl("movie", f"imdb={imdb_directory}", anchors=anchors_path)
    assert set(read_anchors(dataset)) == {"Pilot", "Middle"}
    assert [(row["where"], row["detail"]) for row in read_rows(dataset, "rejects/crawl")] == [
        ("Lost", "imdb:tt0000077")
    ]


def test_limit_rejects_remaining_anchors(dataset, imdb_directory):
    dataset.crawl("movie", f"imdb={imdb_directory}", limit=2)
    assert len(read_anchors(dataset)) == 2
    assert read_reject_reasons(dataset, "crawl")["anchor beyond the limit"] == 1


@pytest.mark.parametrize("file_stem", ["title.basics", "title.crew", "title.principals", "name.basics"])
@pytest.mark.parametrize(
    ("corrupt_content", "message"),
    [
        (lambda content: gzip.compress(content)[:-12], "truncated"),
        (lambda content: gzip.compress(content[: content.rindex(b"\t")]), r"line \d: the row is truncated"),
        (lambda content: gzip.compress(content + content.splitlines()[1] + b"\tmore\n"), r"line \d: .* columns"),
        (lambda content: gzip.compress(content.partition(b"\n")[2]), "line 1: the header lacks"),
    ],
)
def test_corrupt_file_is_rejected(dataset, imdb_directory, file_stem, corrupt_content, message):
    path = imdb_directory / f"{file_stem}.tsv.gz"
    path.write_bytes(corrupt_content(gzip.decompress(path.read_bytes())))
    with pytest.raises(KvqaError, match=f"{file_stem}.tsv.gz.*{message}"):
        dataset.crawl("movie", f"imdb={imdb_directory}")


def test_error_names_missing_file(dataset, imdb_directory):
    (imdb_directory / "name.basics.tsv.gz").unlink()
    with pytest.raises(KvqaError, match=r"name\.basics\.tsv\.gz: no such file"):
        dataset.crawl("movie", f"imdb={imdb_directory}")
