"""The peers of the benchmarks: typical scripts that do each task without kvqa-build.

    python benchmarks/peers.py imdb|catalogue|openlibrary|rdf|sparql|questions|images|ocr INPUT OUTPUT_DIRECTORY

Each function imports its own libraries, so that its time includes no unrelated import.
"""

import csv
import gc
import gzip
import hashlib
import io
import os
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_SPARQL_PREFIXES = """PREFIX wd: <http://www.wikidata.org/entity/> PREFIX wdt: <http://www.wikidata.org/prop/direct/>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#> """
_FILMS_PER_REQUEST = 500
_MAX_QUESTIONS_PER_FILM = 5


def crawl_imdb(input_directory: Path, output_directory: Path) -> None:
    import pandas as pd

    def read_tsv(name: str, *columns: str) -> pd.DataFrame:
        options = {"sep": "\t", "quoting": csv.QUOTE_NONE, "na_values": "\\N", "keep_default_na": False}
        return pd.read_csv(input_directory / f"{name}.tsv.gz", usecols=columns, dtype=str, **options)

    films = read_tsv("title.basics", "tconst", "titleType", "primaryTitle", "startYear", "runtimeMinutes", "genres")
    films = films[films.titleType == "movie"]
    crew = read_tsv("title.crew", "tconst", "directors", "writers").merge(films[["tconst"]])
    crew = crew.melt("tconst", var_name="relation", value_name="nconst").dropna()
    crew = crew.assign(nconst=crew.nconst.str.split(",")).explode("nconst")
    cast = read_tsv("title.principals", "tconst", "nconst", "category").merge(films[["tconst"]])
    cast = cast[cast.category.isin(["actor", "actress", "composer"])].rename(columns={"category": "relation"})
    people = pd.concat([crew, cast]).merge(read_tsv("name.basics", "nconst", "primaryName"))
    literals = films.assign(genres=films.genres.str.split(","))
    literals = literals.melt("tconst", ["startYear", "runtimeMinutes", "genres"], "relation").explode("value")
    facts = pd.concat([people.rename(columns={"primaryName": "value"}), literals])
    facts.rename(columns={"tconst": "subject"}).to_parquet(output_directory / "facts.parquet")


def crawl_catalogue(path: Path, output_directory: Path) -> None:
    import pandas as pd

    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    rows = rows.rename(columns={rows.columns[0]: "subject"}).drop_duplicates("subject")
    rows.melt(["subject", "title"], var_name="relation").to_parquet(output_directory / "facts.parquet")


def crawl_openlibrary(input_directory: Path, output_directory: Path) -> None:
    import orjson

    def read_records(name: str) -> Iterator[dict[str, Any]]:
        with gzip.open(input_directory / f"ol_dump_{name}.txt.gz") as file:
            yield from (orjson.loads(line.rpartition(b"\t")[2]) for line in file)

    gc.disable()
    author_names = {author["key"]: author["name"] for author in read_records("authors")}
    facts = []
    for work in read_records("works"):
        facts.append((work["key"], "title", work["title"]))
        facts += [(work["key"], "subject", subject) for subject in work["subjects"]]
        facts += [(work["key"], "author", author_names[entry["author"]["key"]]) for entry in work["authors"]]
    for edition in read_records("editions"):
        work_key = edition["works"][0]["key"]
        facts += [(work_key, field, value) for field in ("publishers", "isbn_10") for value in edition[field]]
        facts += [(work_key, field, str(edition[field])) for field in ("publish_date", "number_of_pages")]
    _write_facts(facts, output_directory)


def crawl_rdf(path: Path, output_directory: Path) -> None:
    from rdflib import RDF, Graph, Namespace

    graph, schema = Graph().parse(path), Namespace("http://schema.org/")
    films = list(graph.subjects(RDF.type, schema.Movie))
    facts = [
        (str(subject), str(predicate), str(graph.value(value, schema.name) or value))
        for film in films
        for subject, predicate, value in graph.triples((film, None, None))
    ]
    _write_facts(facts, output_directory)


def crawl_sparql(url: str, output_directory: Path) -> None:
    """Fetch the truthy triples of every film, with the labels of their values."""
    from SPARQLWrapper import JSON, POST, SPARQLWrapper

    def run_query(query: str) -> list[dict[str, str]]:
        client = SPARQLWrapper(url, returnFormat=JSON)
        client.setMethod(POST)
        client.setQuery(_SPARQL_PREFIXES + query)
        rows = client.query().convert()["results"]["bindings"]
        return [{name: term["value"] for name, term in row.items()} for row in rows]

    films = [row["film"] for row in run_query("SELECT ?film { ?film wdt:P31 wd:Q11424 }")]
    facts = []
    for start in range(0, len(films), _FILMS_PER_REQUEST):
        iris = " ".join(f"<{film}>" for film in films[start : start + _FILMS_PER_REQUEST])
        rows = run_query(
            f"""SELECT * {{ VALUES ?film {{ {iris} }} ?film ?property ?value OPTIONAL {{ ?value rdfs:label ?label }}
                FILTER(?property IN (rdfs:label, wdt:P57, wdt:P161, wdt:P136, wdt:P577, wdt:P345)) }}"""
        )
        facts += [(row["film"], row["property"], row.get("label", row["value"])) for row in rows]
    _write_facts(facts, output_directory)


def generate_and_split_questions(dataset_directory: Path, output_directory: Path) -> None:
    """Fill in templates with random negative examples and no validation, then split by anchor with scikit-learn."""
    import orjson
    import pyarrow.parquet as pq
    from sklearn.model_selection import GroupShuffleSplit

    gc.disable()
    rng = random.Random(0)
    columns = ["fact_id", "subject_id", "relation", "value"]
    facts = pq.read_table(dataset_directory / "kb/facts.parquet", columns=columns)
    films = defaultdict(lambda: defaultdict(list))
    for fact_id, subject_id, relation, value in zip(*facts.to_pydict().values(), strict=True):
        if subject_id.startswith("imdb:tt"):
            films[subject_id][relation].append((fact_id, value))
    directors = [value for film in films.values() for _, value in film["director"]]
    with (output_directory / "questions.jsonl").open("wb") as file:
        for film_id, film in films.items():
            for index, relation in enumerate(rng.sample(sorted(film), min(_MAX_QUESTIONS_PER_FILM, len(film)))):
                question = f"What is the {relation} of this movie?"
                answers = [value for _, value in film[relation]]
                if index == 0:
                    name = rng.choice([film["director"][0][1], rng.choice(directors)])
                    is_director = any(name == value for _, value in film["director"])
                    question, answers = f"Did {name} direct this movie?", ["yes" if is_director else "no"]
                record = {
                    "question_id": f"{film_id}_{index}",
                    "anchor_id": film_id,
                    "question": question,
                    "answers": answers,
                    "fact_ids": [fact_id for fact_id, _ in film[relation]],
                }
                file.write(orjson.dumps(record) + b"\n")

    lines = (output_directory / "questions.jsonl").read_bytes().splitlines(keepends=True)
    groups = [orjson.loads(line)["anchor_id"] for line in lines]
    train, held_out = next(GroupShuffleSplit(1, test_size=0.2, random_state=0).split(lines, groups=groups))
    held_out_groups = [groups[index] for index in held_out]
    validation, test = next(GroupShuffleSplit(1, test_size=0.5, random_state=0).split(held_out, groups=held_out_groups))
    for split, indices in {"train": train, "validation": held_out[validation], "test": held_out[test]}.items():
        (output_directory / f"{split}.jsonl").write_bytes(b"".join(lines[index] for index in indices))


def hash_images(input_directory: Path, output_directory: Path) -> None:
    import imagehash
    from PIL import Image, ImageOps

    rows = []
    for path in input_directory.iterdir():
        content = path.read_bytes()
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
        rows.append((hashlib.sha256(content).hexdigest(), str(imagehash.phash(image)), *image.size))
    _write_parquet(rows, ["sha256", "phash", "width", "height"], output_directory / "images.parquet")


def run_ocr(input_directory: Path, output_directory: Path) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    engine = RapidOCR()
    rows = [(path.stem, " ".join(engine(path).txts or ())) for path in input_directory.iterdir()]
    _write_parquet(rows, ["imdb_id", "text"], output_directory / "ocr.parquet")


def _write_facts(facts: list[tuple[str, str, str]], output_directory: Path) -> None:
    _write_parquet(facts, ["subject", "relation", "value"], output_directory / "facts.parquet")


def _write_parquet(rows: list[Any], column_names: list[str], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(list(zip(*rows, strict=True)), names=column_names), path)


PEERS = {
    "imdb": crawl_imdb,
    "catalogue": crawl_catalogue,
    "openlibrary": crawl_openlibrary,
    "rdf": crawl_rdf,
    "sparql": crawl_sparql,
    "questions": generate_and_split_questions,
    "images": hash_images,
    "ocr": run_ocr,
}


def main(peer_name: str, source: str, output_directory: str) -> None:
    PEERS[peer_name](source if peer_name == "sparql" else Path(source), Path(output_directory))


if __name__ == "__main__":
    main(*sys.argv[1:])
