"""Create the format-1 datasets that `test_format_1.py` opens. All data is invented.

Run it with the code of commit 7b1c428, installed with the `dev` extra:

    python create_fixture.py OUTPUT_DIRECTORY

Do not regenerate the committed files with later code: they stand for the directories that users already have.

- `films/`: a dataset crawled from a SPARQL endpoint and a catalogue, with images, OCR, annotations and caches.
- `book/`, `business/`: minimal datasets. Their definition hashes include keys that the movie domain does not set.
- `imported/`: a dataset imported from a TextVQA file.
- `predictions.jsonl`: answers to a release of `films/` that was exported with `withhold_test=True`.
- `expected.json`: what that commit returned for these datasets.
"""

import csv
import hashlib
import io
import json
import shutil
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path
from random import Random
from urllib.parse import parse_qs, urlsplit

import pyarrow.parquet as pq
import pyoxigraph
from PIL import Image, ImageDraw, ImageFont

from kvqa_build import Dataset

ADJECTIVES = ("Amber", "Bitter", "Crimson", "Distant", "Frozen", "Hollow")
NOUNS = ("Lantern", "Orchard", "Compass", "Harbour", "Meadow")
TITLES = [f"{adjective} {noun}" for adjective in ADJECTIVES for noun in NOUNS]
DIRECTORS = [f"Director {letter}" for letter in ("Beta", "Gamma", "Delta", "Kappa", "Sigma", "Omega", "Theta", "Zeta")]
FILE_FILMS, URL_FILMS, WIKI_FILMS = range(20), range(20, 25), range(25, 30)
UNTITLED_FILMS = range(4)  # Their images have no text, so both OCR passes run and each needs a verdict.
MISSING_FILMS = (24, 29)  # The server has no image for these.
FORMER_FILM = 30  # Only in the first crawl.
SHARED_TABLES = ["entities", "facts", "gaps", "images", "splits", "questions", "train", "validation", "test"]
FILM_TABLES = [
    *SHARED_TABLES,
    *("withdrawn", "former_ids", "picture_refs", "history", "struck"),
    *("links", "words", "word_proposals", "visual_proposals", "legibility"),
    *(f"rejects/{stage}" for stage in ("crawl", "images", "read", "assign", "questions", "split", "paraphrases")),
]
TURTLE_PREFIXES = """
@prefix wd: <http://www.wikidata.org/entity/> . @prefix s: <http://www.wikidata.org/entity/statement/> .
@prefix p: <http://www.wikidata.org/prop/> . @prefix ps: <http://www.wikidata.org/prop/statement/> .
@prefix wikibase: <http://wikiba.se/ontology#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""


def get_imdb_id(index):
    return f"tt{9900000 + index}"


def create_graph():
    lines = [f'wd:Q{900200 + index} rdfs:label "{name}"@en .' for index, name in enumerate(DIRECTORS)]
    for index, title in enumerate(TITLES):
        item = f"Q{900100 + index}"
        claims = {"P31": "wd:Q11424", "P345": f'"{get_imdb_id(index)}"', "P57": f"wd:Q{900200 + index % 8}"}
        if index in WIKI_FILMS:
            claims["P3383"] = f"<http://commons.wikimedia.org/wiki/Special:FilePath/{index}.jpg>"
        lines.append(f'wd:{item} rdfs:label "{title}"@en .')
        for name, value in claims.items():
            lines.append(f"wd:{item} p:{name} s:{item}-{name} .")
            lines.append(f"s:{item}-{name} ps:{name} {value} ; wikibase:rank wikibase:NormalRank .")
    graph = pyoxigraph.Store()
    graph.load(TURTLE_PREFIXES + "\n".join(lines), pyoxigraph.RdfFormat.TURTLE)
    return graph


def draw_image(index):
    image = Image.new("L", (160, 160), 255)
    image.paste(Image.frombytes("L", (10, 5), Random(index).randbytes(50)).resize((160, 80), Image.NEAREST), (0, 80))
    if index not in UNTITLED_FILMS:
        ImageDraw.Draw(image).text((12, 6), TITLES[index].replace(" ", "\n"), 0, ImageFont.load_default(28))
    image.save(stream := io.BytesIO(), "JPEG", quality=40, optimize=True)
    return stream.getvalue()


class RequestHandler(BaseHTTPRequestHandler):
    """Serves SPARQL by POST, and a MediaWiki API and images by GET."""

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_body(create_graph().query(form["query"][0]).serialize(format=pyoxigraph.QueryResultsFormat.JSON))

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/api.php":
            pages = [get_wiki_page(title) for title in parse_qs(url.query)["titles"][0].split("|")]
            self.send_body(json.dumps({"query": {"pages": pages}}).encode())
        elif (index := int(Path(url.path).stem)) in MISSING_FILMS:
            self.send_body(b"", status=404)
        else:
            self.send_body(draw_image(index))

    def send_body(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def get_wiki_page(title):
    name = title.removeprefix("File:")
    if int(Path(name).stem) in MISSING_FILMS:
        return {"title": title, "missing": True}
    metadata = {"LicenseShortName": {"value": "CC0"}, "Artist": {"value": "artist-1"}}
    info = {"url": f"/wiki/{name}", "descriptionurl": f"https://example.org/{title}", "extmetadata": metadata}
    return {"title": title, "imageinfo": [info]}


@contextmanager
def start_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), RequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def write_csv(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")


def read_rows(dataset, table_name):
    return dataset.table(table_name).to_pylist()


def hash_table(table):
    content = [[f"{field.name}: {field.type}" for field in table.schema], table.to_pylist()]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def write_catalogue(dataset, server_url, indexes):
    rows = [
        {
            "imdb_id": get_imdb_id(index),
            "title": [*TITLES, "Former Film"][index],
            "year": 1950 + index * 7 % 60,
            "genre": ("drama", "comedy", "horror", "western")[index % 4],
            "poster": f"{server_url}/posters/{index}.jpg" if index in URL_FILMS else "",
        }
        for index in indexes
    ]
    return write_csv(dataset.path / "sources" / "films.csv", rows)


def build_films(dataset, server_url):
    """Crawl twice, so that `former_ids` has a row and the split history differs from a fresh assignment."""
    catalogue = write_catalogue(dataset, server_url, [*range(0, len(TITLES), 3), FORMER_FILM])
    dataset.crawl("movie", f"catalogue={catalogue}")
    dataset.split(ratios=(50, 20, 30), seed=1)
    write_catalogue(dataset, server_url, range(len(TITLES)))
    dataset.crawl("movie", [f"catalogue={catalogue}", f"wikidata={server_url}/sparql"])

    (image_directory := dataset.path / "posters").mkdir()
    for index in FILE_FILMS:
        (image_directory / f"{get_imdb_id(index)}.jpg").write_bytes(draw_image(index))
    dataset.images([image_directory, "urls", f"commons={server_url}/api.php"], allow_private=True)
    # The manifest hashes the mtime and ctime of these files, which no clone preserves.
    shutil.rmtree(image_directory)
    dataset.read()
    dataset.questions(per_image=4, seed=2)


def add_paraphrases(dataset, temp_directory):
    dataset.paraphrase_export(temp_directory / "wordings.csv")
    rows = [
        {"wording_id": row["wording_id"], "paraphrase": paraphrase}
        for row in read_csv(temp_directory / "wordings.csv")[:8]
        for paraphrase in (f"Please tell me, {row['text'][0].lower()}{row['text'][1:]}", row["text"])
    ]
    result = dataset.paraphrase_import(write_csv(temp_directory / "paraphrases.csv", rows), rate=0.8)
    assert result.accepted
    assert result.rejected


def add_verdicts(dataset, temp_directory):
    """Fill every list of rejections. The fact comes first, as withdrawing it changes other questions."""
    fact_id = next(row["fact_id"] for row in read_rows(dataset, "facts") if row["relation"] == "director")
    fact_sheet = write_csv(temp_directory / "fact.csv", [{"verdict": "wrong fact", "fact_id": fact_id}])
    dataset.review_import(fact_sheet, reviewer="reviewer-1")

    dataset.review_export(temp_directory / "sample.csv", sample=20)
    rows = read_csv(temp_directory / "sample.csv")
    untitled_anchors = {TITLES[index] for index in UNTITLED_FILMS}
    rows.sort(key=lambda row: row["anchor"] in untitled_anchors)  # Their images get keep and drop verdicts instead.
    paraphrased_ids = {row["question_id"] for row in read_rows(dataset, "questions") if row["paraphrased"]}
    paraphrased_row = next(row for row in rows[3:] if row["question_id"] in paraphrased_ids)
    for row in rows:
        row["verdict"] = "correct"
    rows[0]["verdict"], rows[1]["verdict"], rows[2]["verdict"] = "wrong", "wrong picture", "unsure"
    paraphrased_row["verdict"] = "wrong wording"
    dataset.review_import(write_csv(temp_directory / "reviewer-1.csv", rows), reviewer="reviewer-1")
    rows[0]["verdict"] = "correct"
    dataset.review_import(write_csv(temp_directory / "reviewer-2.csv", rows[:10]), reviewer="reviewer-2")


def add_image_verdicts(dataset):
    """Keep one image and drop one in the sheet; do the same in the log that `serve` appends to."""
    rows = read_csv(sheet := dataset.path / "pictures-to-check.csv")
    rows[0]["verdict"], rows[1]["verdict"], rows[2]["verdict"], rows[3]["verdict"] = "keep", "drop", "drop", "keep"
    write_csv(sheet, rows)
    overrides = [
        {"image_id": rows[2]["image_id"], "verdict": "keep"},
        {"image_id": rows[3]["image_id"], "verdict": "drop"},
    ]
    write_jsonl(dataset.path / "annotations" / "pictures.jsonl", overrides)
    return {
        "kept_image_ids": [rows[0]["image_id"], rows[2]["image_id"]],
        "dropped_image_ids": [rows[1]["image_id"], rows[3]["image_id"]],
    }


def export_release(dataset, temp_directory, predictions_path):
    """Write predictions with the release's ids. Every second answer is right."""
    dataset.export("textvqa", temp_directory / "release", withhold_test=True)
    questions = json.loads((temp_directory / "release" / "test.json").read_bytes())["data"]
    (key_path,) = dataset.path.glob("releases/*.parquet")
    answers = {int(row["number"]): row["answers"][0] for row in pq.read_table(key_path).to_pylist()}
    predictions = [
        {"question_id": row["question_id"], "answer": answers[row["question_id"]] if index % 2 else "unknown"}
        for index, row in enumerate(questions)
    ]
    write_jsonl(predictions_path, predictions)
    score = dataset.score(predictions_path)
    assert 0 < score.accuracy < 1
    return {"release": score.release, "count": score.count, "accuracy": score.accuracy}


def create_films(output_directory, temp_directory):
    dataset = Dataset(output_directory / "films", threads=1)
    with start_server() as server_url:
        build_films(dataset, server_url)
    add_paraphrases(dataset, temp_directory)
    add_verdicts(dataset, temp_directory)
    expected = add_image_verdicts(dataset)
    expected["score"] = export_release(dataset, temp_directory, output_directory / "predictions.jsonl")

    sys.modules["torch"] = None  # Without torch, the ladder has only the rule-based models.
    dataset.baseline()
    review = dataset.audit().review
    (dataset.path / "report.html").unlink()

    fresh_copy = Dataset(shutil.copytree(dataset.path, temp_directory / "fresh"), threads=1)
    fresh_copy.split(fresh=True)
    assert fresh_copy.table("splits") != dataset.table("splits")
    return expected | {
        "server_url": server_url,
        "rapidocr_version": version("rapidocr"),
        "review": {name: getattr(review, name) for name in ("remaining", "reviewers", "shared", "agreement", "alpha")},
        "fresh_splits_hash": hash_table(fresh_copy.table("splits")),
        "table_hashes": {"films": {name: hash_table(dataset.table(name)) for name in FILM_TABLES}},
    }


def create_imported(output_directory):
    dataset = Dataset(output_directory / "imported", threads=1)
    records = [
        {"question_id": index, "image_id": f"image-{index}", "question": "What is the title?", "answers": [title]}
        for index, title in enumerate(TITLES[:3])
    ]
    dataset.path.mkdir()
    (questions := dataset.path / "test.json").write_text(json.dumps({"data": records}), "utf-8")
    dataset.import_("textvqa", {"test": questions})
    return {name: hash_table(dataset.table(name)) for name in [*SHARED_TABLES, "rejects/import"]}


def create_minimal_dataset(output_directory, domain, name_column, date_column):
    dataset = Dataset(output_directory / domain, threads=1)
    rows = [{name_column: title, date_column: 1950 + index} for index, title in enumerate(TITLES[::6])]
    dataset.crawl(domain, f"catalogue={write_csv(dataset.path / 'catalogue.csv', rows)}")
    dataset.questions()


def main():
    output_directory = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as temp_directory:
        expected = create_films(output_directory, Path(temp_directory))
    expected["table_hashes"]["imported"] = create_imported(output_directory)
    create_minimal_dataset(output_directory, "book", "title", "year")
    create_minimal_dataset(output_directory, "business", "name", "inception")
    for lock_file in output_directory.glob("*/.kvqa-build.lock"):
        lock_file.unlink()
    (output_directory / "expected.json").write_text(json.dumps(expected, indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main()
