"""Generate reproducible synthetic inputs of any size, in the formats of the real sources."""

import csv
import json
import random
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from isal import igzip
from PIL import Image, ImageDraw, ImageFont

from tests.support.files import write_csv
from tests.support.wikibase import write_rdf
from tests.support.wikidata import FILM, format_dump, make_item, make_string, make_time

TITLES_PER_FILM = 4  # In the IMDb files, the other titles are TV episodes.
_GENRES = ["Action", "Comedy", "Crime", "Documentary", "Drama", "Horror", "Romance", "Sport", "Western"]
_LANGUAGES = ["en", "de", "fr", "es", "it", "nl", "pl", "pt", "sv", "ru", "ja", "zh", "ar", "fi", "cs", "uk"]
_SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in "aeiou"]
_GZIP_MEMBER_BYTES = 32 << 20


class Skew(NamedTuple):
    """Replaces one column in the first rows of a catalogue of films."""

    column: str
    value: str | None  # None means a list of 10,000 names
    film_count: int | None = None  # None means half of the films


SKEWS = {
    "Even": Skew("series", ""),
    "One film with 10,000 directors": Skew("director", None, film_count=1),
    "One director of half the films": Skew("director", "Ada Quill"),
    "One series of half the films": Skew("series", "Long Saga"),
    "One title for half the films": Skew("title", "Homecoming"),
}


def _make_name(rng: random.Random) -> str:
    return " ".join("".join(rng.choices(_SYLLABLES, k=3)).title() for _ in range(2))


def _write_gzip_lines(path: Path, lines: Iterable[str]) -> None:
    with igzip.open(path, "wt", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)


def write_imdb(directory: Path, title_count: int) -> None:
    """Write the four IMDb files. Each title has a crew and eight principals."""
    rng = random.Random(0)
    person_count = int(title_count * 1.3)
    jobs = ["actor", "actress", "actor", "actress", "director", "writer", "producer", "composer"]

    def sample_person_id() -> str:
        return f"nm{rng.randrange(person_count):07}"

    # These are sampled in advance, because `title.crew` and `title.principals` must agree on them.
    crews = [{"director": sample_person_id(), "writer": sample_person_id()} for _ in range(title_count)]

    def generate_title_lines() -> Iterator[str]:
        yield "tconst\ttitleType\tprimaryTitle\toriginalTitle\tisAdult\tstartYear\tendYear\truntimeMinutes\tgenres"
        for index in range(title_count):
            title = _make_name(rng)
            genres = ",".join(rng.sample(_GENRES, rng.randint(1, 3)))
            title_type = "tvEpisode" if index % TITLES_PER_FILM else "movie"
            year, minutes = rng.randint(1920, 2026), 60 + index % 97
            yield f"tt{index:07}\t{title_type}\t{title}\t{title}\t0\t{year}\t\\N\t{minutes}\t{genres}"

    def generate_crew_lines() -> Iterator[str]:
        yield "tconst\tdirectors\twriters"
        for index, crew in enumerate(crews):
            yield f"tt{index:07}\t{crew['director']}\t{crew['writer']}"

    def generate_principal_lines() -> Iterator[str]:
        yield "tconst\tordering\tnconst\tcategory\tjob\tcharacters"
        for index, crew in enumerate(crews):
            for ordering, job in enumerate(jobs):
                yield f'tt{index:07}\t{ordering}\t{crew.get(job) or sample_person_id()}\t{job}\t\\N\t["Self"]'

    def generate_person_lines() -> Iterator[str]:
        yield "nconst\tprimaryName\tbirthYear\tdeathYear\tprimaryProfession\tknownForTitles"
        for index in range(person_count):
            birth_year = "\\N" if index % 5 else 1900 + index % 99
            yield f"nm{index:07}\t{_make_name(rng)}\t{birth_year}\t\\N\tactor,writer\ttt{rng.randrange(title_count):07}"

    directory.mkdir(parents=True)
    _write_gzip_lines(directory / "title.basics.tsv.gz", generate_title_lines())
    _write_gzip_lines(directory / "title.crew.tsv.gz", generate_crew_lines())
    _write_gzip_lines(directory / "title.principals.tsv.gz", generate_principal_lines())
    _write_gzip_lines(directory / "name.basics.tsv.gz", generate_person_lines())


def write_film_titles(path: Path, imdb_directory: Path, film_count: int) -> None:
    """Write the titles of the first `film_count` films in the output of `write_imdb`, one on each line."""
    with igzip.open(imdb_directory / "title.basics.tsv.gz", "rt", encoding="utf-8") as file:
        film_lines = islice(file, 1, TITLES_PER_FILM * film_count, TITLES_PER_FILM)
        path.write_text("".join(line.split("\t")[2] + "\n" for line in film_lines), "utf-8")


def write_dump(path: Path, entity_count: int, extra_statement_count: int = 24) -> None:
    """Write a Wikidata dump as one gzip member. 1.5% of the entities are films. By default, each is about 16 kB."""
    rng = random.Random(0)

    def make_snak(property_id: str, item_number: int) -> dict[str, Any]:
        value = {"entity-type": "item", "numeric-id": item_number, "id": f"Q{item_number}"}
        datavalue = {"value": value, "type": "wikibase-entityid"}
        return {"snaktype": "value", "property": property_id, "datavalue": datavalue, "datatype": "wikibase-item"}

    def make_statement(subject_id: str, property_id: str, item_number: int) -> dict[str, Any]:
        reference = {"hash": f"{rng.getrandbits(160):040x}", "snaks": {"P248": [make_snak("P248", 36578)]}}
        return {
            "mainsnak": make_snak(property_id, item_number),
            "type": "statement",
            "id": f"{subject_id}${rng.getrandbits(128):032X}",
            "rank": "normal",
            "references": [reference],
        }

    def format_entity_line(index: int) -> str:
        entity_id, name, is_film = f"Q{100_000 + index}", _make_name(rng), index % 67 == 0
        claims = {"P31": [make_statement(entity_id, "P31", 11424 if is_film else 5)]}
        property_ids = ["P57", "P136", "P161", "P495"] if is_film else ["P17", "P27"]
        property_ids += [f"P{5000 + rng.randrange(500)}" for _ in range(extra_statement_count)]
        for property_id in property_ids:
            statement = make_statement(entity_id, property_id, 100_000 + rng.randrange(entity_count))
            claims.setdefault(property_id, []).append(statement)
        terms = {language: {"language": language, "value": name} for language in _LANGUAGES}
        record = {"type": "item", "id": entity_id, "labels": terms, "descriptions": terms, "aliases": {}}
        record |= {"claims": claims, "sitelinks": {}}
        return json.dumps(record, separators=(",", ":")) + ("," if index < entity_count - 1 else "")

    _write_gzip_lines(path, chain(["["], map(format_entity_line, range(entity_count)), ["]"]))


def write_multi_member_dump(path: Path, source_path: Path) -> None:
    """Recompress a dump as a sequence of gzip members, which is how Wikimedia compresses its dumps."""
    with igzip.open(source_path) as source_file, path.open("wb") as output_file:
        while batch := source_file.read(_GZIP_MEMBER_BYTES) + source_file.readline():
            output_file.write(igzip.compress(batch))


def write_skewed_films(path: Path, film_count: int, skew_name: str) -> None:
    rng = random.Random(0)
    people = [_make_name(rng) for _ in range(film_count)]
    rows = [
        {
            "imdb_id": f"tt{index:07}",
            "title": _make_name(rng),
            "year": 1920 + index % 100,
            "runtime": 60 + index % 97,
            "series": "",
            **{job: rng.choice(people) for job in ("director", "writer", "cast", "composer")},
            "genre": rng.choice(_GENRES),
        }
        for index in range(film_count)
    ]
    skew = SKEWS[skew_name]
    for row in rows[: skew.film_count or film_count // 2]:
        row[skew.column] = ", ".join(people[:10_000]) if skew.value is None else skew.value
    write_csv(path, rows)


def write_posters(directory: Path, film_count: int) -> None:
    """Write `films.csv`, and a poster for each film in `pictures/` that shows its title over random colours."""
    (directory / "pictures").mkdir(parents=True)
    write_skewed_films(directory / "films.csv", film_count, "Even")
    rng, font = random.Random(0), ImageFont.load_default(36)
    for row in csv.DictReader((directory / "films.csv").read_text("utf-8").splitlines()):
        poster = Image.frombytes("RGB", (8, 12), rng.randbytes(8 * 12 * 3)).resize((400, 600))
        draw = ImageDraw.Draw(poster)
        draw.rectangle((0, 420, 400, 500), fill="black")
        draw.text((200, 460), row["title"], fill="white", font=font, anchor="mm")
        poster.save(directory / "pictures" / f"{row['imdb_id']}.jpg")


def write_catalogue(path: Path, book_count: int) -> None:
    rng = random.Random(0)
    authors = [_make_name(rng) for _ in range(book_count // 3 + 1)]

    def format_row(index: int) -> str:
        year, page_count = 1900 + index % 120, 50 + index % 700
        return f"B{index:09},{_make_name(rng)},{rng.choice(authors)},{rng.choice(_GENRES)},{year},{page_count}"

    path.write_text("\n".join(["asin,title,author,genre,year,pages", *map(format_row, range(book_count)), ""]), "utf-8")


def _make_film_items(film_count: int) -> list[dict[str, Any]]:
    """The films have the same IMDb ids as those of `write_imdb`, but all their other facts differ."""
    rng = random.Random(1)
    people = [
        make_item(f"Q{2_000_000 + index}", _make_name(rng), P27=f"Q{100 + index % 50}") for index in range(film_count)
    ]
    countries_and_genres = [make_item(f"Q{item_number}", _make_name(rng)) for item_number in range(100, 170)]
    films = [
        make_item(
            f"Q{1_000_000 + index}",
            _make_name(rng),
            P31=FILM,
            P345=make_string(f"tt{TITLES_PER_FILM * index:07}"),
            P57=rng.choice(people)["id"],
            P161=[person["id"] for person in rng.sample(people, 4)],
            P136=f"Q{150 + index % 20}",
            P577=make_time(f"+{1920 + index % 100}-00-00", 9),
        )
        for index in range(film_count)
    ]
    return [*people, *countries_and_genres, *films]


def write_film_dump(path: Path, film_count: int) -> None:
    path.write_text(format_dump(_make_film_items(film_count)), "utf-8")


def write_film_triples(path: Path, film_count: int) -> None:
    write_rdf(path, _make_film_items(film_count))


def write_turtle(path: Path, film_count: int) -> None:
    rng = random.Random(0)
    lines = ["@prefix : <http://example.org/> . @prefix s: <http://schema.org/> ."]
    for index in range(film_count):
        director, *actors = (f":p{person_index}" for person_index in rng.sample(range(film_count), 5))
        cast = ", ".join(actors)
        lines += [
            f':p{index} s:name "{_make_name(rng)}" .',
            f':f{index} a s:Movie ; s:name "{_make_name(rng)}" ; s:director {director} ; s:actor {cast} ;',
            f'    s:genre "{rng.choice(_GENRES)}" ; s:datePublished "{1920 + index % 100}" .',
        ]
    path.write_text("\n".join(lines), "utf-8")


def write_openlibrary(directory: Path, work_count: int) -> None:
    """Each work has two editions. Like real editions, they include fields that no crawl uses."""
    rng = random.Random(0)
    author_count = work_count // 3
    timestamp = {"type": "/type/datetime", "value": "2020-01-01T00:00:00.000000"}

    def format_line(record_type: str, key: str, **fields: object) -> str:
        type_key = f"/type/{record_type}"
        record = {"key": key, "type": {"key": type_key}, "created": timestamp, "last_modified": timestamp, **fields}
        return f"{type_key}\t{key}\t1\t{timestamp['value']}\t{json.dumps(record)}"

    def format_work(index: int) -> str:
        authors = [{"author": {"key": f"/authors/OL{rng.randrange(author_count)}A"}}]
        key = f"/works/OL{index}W"
        return format_line("work", key, title=_make_name(rng), authors=authors, subjects=rng.sample(_GENRES, 2))

    def format_edition(index: int) -> str:
        work_index = index // 2
        return format_line(
            "edition",
            f"/books/OL{index}M",
            number_of_pages=50 + work_index % 700,
            title=_make_name(rng),
            works=[{"key": f"/works/OL{work_index}W"}],
            isbn_10=[_make_isbn_10(index)],
            publishers=[f"House {index // 3 % 500}"],
            publish_date=str(1900 + index % 120),
            source_records=[f"marc:{rng.getrandbits(200):x}"],
            notes=_make_name(rng) * 8,
        )

    def format_author(index: int) -> str:
        return format_line("author", f"/authors/OL{index}A", name=_make_name(rng))

    directory.mkdir()
    _write_gzip_lines(directory / "ol_dump_works.txt.gz", map(format_work, range(work_count)))
    _write_gzip_lines(directory / "ol_dump_editions.txt.gz", map(format_edition, range(2 * work_count)))
    _write_gzip_lines(directory / "ol_dump_authors.txt.gz", map(format_author, range(author_count)))


def _make_isbn_10(number: int) -> str:
    digits = f"{number:09}"
    checksum = sum(weight * int(digit) for weight, digit in enumerate(digits, 1)) % 11
    return digits + "0123456789X"[checksum]
