"""Invented input files, under the names that the documentation uses."""

import csv
import gzip
import json
from pathlib import Path

import openpyxl

from tests.docs.markdown import DOCS_ROOT
from tests.support.catalogue import make_film_records, make_word
from tests.support.commons import make_media_statement
from tests.support.files import write_csv, write_lines
from tests.support.image_datasets import draw_poster
from tests.support.images import make_jpeg, make_test_image, write_files
from tests.support.imdb import write_imdb
from tests.support.nsi import make_nsi_entry
from tests.support.textvqa import make_rosetta_record, make_textvqa_record
from tests.support.wikidata import BUSINESS, FILM, format_dump, make_item, make_string, make_time

FILMS = make_film_records(12)
BRAND_NAMES = {f"Q{2000 + index}": f"{make_word(2000 + index)} Stores" for index in range(30)}
BOOKS = [
    {
        "asin": f"B{index:09}",
        "title": f"{make_word(3000 + index)} Tales",
        "author": make_word(4000 + index),
        "year": 1950 + index,
    }
    for index in range(30)
]


def create_wikidata_items() -> list[dict]:
    """Return the films, the brands, and the games of the tutorial with one namesake."""
    films = [
        make_item(f"Q{1000 + index}", film["title"], P31=FILM, P345=make_string(film["imdb_id"]))
        for index, film in enumerate(FILMS)
    ]
    brands = [
        make_item(
            item_id,
            name,
            P31=BUSINESS,
            P571=make_time(f"+{1900 + index}-00-00", 9),
            P18=make_media_statement(f"Shop {index}.jpg"),
        )
        for index, (item_id, name) in enumerate(BRAND_NAMES.items())
    ]
    game_rows = [*read_csv(DOCS_ROOT / "docs/games.csv"), {"title": "Doom", "year": "2016"}]
    games = [
        make_item(f"Q{number}", game["title"], P31="Q7889", P178="Q99", P577=make_time(f"+{game['year']}-00-00", 9))
        for number, game in enumerate(game_rows, 1)
    ]
    return [*films, *brands, *games, make_item("Q99", "Gull Games")]


def read_csv(path: Path) -> list[dict]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_json(path: Path, value) -> None:
    path.parent.mkdir(exist_ok=True)
    write_lines(path, json.dumps(value))


def write_workbook(path: Path, records: list[dict]) -> None:
    workbook = openpyxl.Workbook()
    for row in [records[0].keys(), *map(dict.values, records)]:
        workbook.active.append(list(row))
    workbook.save(path)


def write_film_inputs(directory: Path) -> None:
    (directory / "downloads").mkdir()
    write_imdb(
        directory / "downloads/imdb",
        title_basics=[
            {"tconst": film["imdb_id"], "titleType": "movie", "isAdult": 0, "startYear": film["year"]}
            | {"primaryTitle": film["title"], "originalTitle": film["title"], "genres": film["genre"].title()}
            for film in FILMS
        ],
        title_crew=[{"tconst": film["imdb_id"], "directors": f"nm{index + 1:07}"} for index, film in enumerate(FILMS)],
        name_basics=[
            {"nconst": f"nm{index + 1:07}", "primaryName": make_word(5000 + index)} for index in range(len(FILMS))
        ],
    )
    (directory / "latest-all.json.gz").write_bytes(gzip.compress(format_dump(create_wikidata_items()).encode()))

    (directory / "posters").mkdir()
    for film in FILMS:
        image = draw_poster((film["title"], 30, 10), size=(300, 200))
        image.paste(make_test_image(film["title"], (300, 140)), (0, 60))  # Otherwise the posters are near-duplicates.
        image.save(directory / f"posters/{film['imdb_id']}.jpg")
    for name in ("poster.jpg", "new.jpg"):
        image.save(directory / name)
    box = {"left": 10, "top": 10, "right": 290, "bottom": 45}
    write_csv(
        directory / "words.csv", [{"image": f"{film['imdb_id']}.jpg", "text": film["title"], **box} for film in FILMS]
    )


def write_book_inputs(directory: Path) -> None:
    german_rows = [{"Titel": book["title"], "Autor": book["author"]} for book in BOOKS]
    write_workbook(directory / "bücher.xlsx", german_rows)
    write_csv(
        directory / "books.csv",
        [{"Titel": book["title"], "author": book["author"], "year": book["year"]} for book in BOOKS],
    )
    write_files(directory / "covers", {f"{book['asin']}.jpg": make_jpeg(book["title"]) for book in BOOKS})
    write_csv(
        directory / "covers.csv", [{"asin": book["asin"], "image": f"covers/{book['asin']}.jpg"} for book in BOOKS]
    )
    open_library_records = {
        "work": ("/works/OL1W", {"title": "Tides", "authors": [{"author": {"key": "/authors/OL1A"}}]}),
        "edition": ("/books/OL1M", {"title": "Tides", "works": [{"key": "/works/OL1W"}]}),
        "author": ("/authors/OL1A", {"name": "Al Roth"}),
    }
    lines = [
        f"/type/{kind}\t{key}\t1\t2020-01-01\t{json.dumps(fields)}\n"
        for kind, (key, fields) in open_library_records.items()
    ]
    write_files(directory / "dumps", {"ol_dump_latest.txt.gz": gzip.compress("".join(lines).encode())})


def write_brand_inputs(directory: Path) -> None:
    write_lines(directory / "names.txt", *list(BRAND_NAMES.values())[:5])
    shops = [make_nsi_entry(name, item_id) for item_id, name in BRAND_NAMES.items()]
    write_json(directory / "nsi.json", {"nsi": {"brands/shop/supermarket": {"items": shops}}})


def write_textkvqa_inputs(directory: Path) -> None:
    write_json(directory / "KB-business.json", {item_id: {"has title": name} for item_id, name in BRAND_NAMES.items()})
    questions = [
        (f"{item_id}_0", {"questions": [f"Which shop is at number {index}?"], "answers": [name]})
        for index, (item_id, name) in enumerate(BRAND_NAMES.items(), 1)
    ]
    write_json(directory / "val.json", dict(questions[::2]))
    write_json(directory / "test.json", dict(questions[1::2]))


def write_textvqa_inputs(directory: Path) -> None:
    image_ids = [f"sign{index}" for index in range(6)]
    records = [make_textvqa_record(index, image_id) for index, image_id in enumerate(image_ids)]
    write_json(directory / "TextVQA_0.5.1_train.json", {"data": records[:3]})
    write_json(directory / "TextVQA_0.5.1_val.json", {"data": records[3:]})
    write_files(directory / "train_images", {f"{image_id}.jpg": make_jpeg(image_id) for image_id in image_ids})
    write_json(
        directory / "rosetta/train.json", {"data": [make_rosetta_record(image_id, "STOP") for image_id in image_ids]}
    )
    write_json(directory / "m4c.json", [{"question_id": row["question_id"], "answer": "stop"} for row in records[3:]])


def write_input_files(directory: Path) -> None:
    write_film_inputs(directory)
    write_book_inputs(directory)
    write_brand_inputs(directory)
    write_textkvqa_inputs(directory)
    write_textvqa_inputs(directory)
