"""The state that a command assumes: existing datasets, and files that the reader creates between commands."""

import json
import re
import shutil
from pathlib import Path

from kvqa_build import Dataset
from tests.docs.input_files import BOOKS, FILMS, read_csv, write_workbook
from tests.support.files import write_csv, write_lines
from tests.support.images import make_jpeg
from tests.support.results import read_rows


def build_datasets(directory: Path, input_directory: Path, image_server) -> None:
    """Build the datasets that a page may use without creating them."""
    films, books, brands, signs = (
        Dataset(directory / name, threads=1) for name in ("films", "books", "brands", "signs")
    )
    films.crawl("movie", f"imdb={input_directory / 'downloads/imdb'}")
    films.images(input_directory / "posters")
    films.read(ocr=input_directory / "words.csv")
    films.split()

    cover_urls = image_server.add_pages({f"{book['asin']}.jpg": make_jpeg(book["asin"]) for book in BOOKS})
    book_rows = [book | {"cover_url": url} for book, url in zip(BOOKS, cover_urls, strict=True)]
    books.crawl("book", f"catalogue={write_csv(directory / 'books.csv', book_rows)}")
    books.images(input_directory / "covers")

    brands.crawl("business", f"wikidata-dump={input_directory / 'latest-all.json.gz'}")

    signs.import_("textvqa", {"validation": input_directory / "TextVQA_0.5.1_val.json"})


def copy_assumed_datasets(code: str, datasets_directory: Path) -> None:
    """Copy each dataset that `code` names into the current directory, unless it exists or `code` creates it."""
    if re.search(r"kvqa-build (crawl|import|init|demo) |\.crawl\(", code):
        return
    for manifest in datasets_directory.glob("*/manifest.json"):
        name = manifest.parent.name
        if re.search(rf"[ \"]{name}([ \"]|$)", code) and not Path(name).exists():
            shutil.copytree(manifest.parent, name)


def write_predictions(path: Path) -> None:
    """Answer the test questions of the only dataset in the current directory."""
    (manifest,) = Path().glob("*/manifest.json")
    questions = read_rows(Dataset(manifest.parent), "test")
    path.parent.mkdir(exist_ok=True)
    write_lines(path, *(json.dumps({"question_id": row["question_id"], "answer": "yes"}) for row in questions))


def write_paraphrases() -> None:
    wordings = read_csv(Path("wordings.csv"))
    write_workbook(Path("wordings.xlsx"), [row | {"paraphrase": f"Tell me: {row['text']}"} for row in wordings])


def write_verdicts() -> None:
    write_csv(Path("sample.csv"), [row | {"verdict": "correct"} for row in read_csv(Path("sample.csv"))])


def write_film_graph() -> None:
    triples = '<urn:film:1> a schema:Movie ; schema:name "Night Train" ; schema:genre "drama" .'
    write_lines(Path("films.ttl"), "@prefix schema: <http://schema.org/> .", triples)


def attach_one_poster() -> None:
    Dataset("films", threads=1).images(
        write_csv(Path("posters.csv"), [{"imdb_id": FILMS[0]["imdb_id"], "image": "poster.jpg"}])
    )


# Pattern of a command or Python statement -> function to call before it runs.
SETUP_FUNCTIONS = {
    r"score.*answers\.jsonl": lambda: write_predictions(Path("answers.jsonl")),
    r"--against films/baselines/ggnn\.jsonl": lambda: write_predictions(Path("films/baselines/ggnn.jsonl")),
    r"paraphrase import films wordings\.xlsx": write_paraphrases,
    r"review import films sample\.csv": write_verdicts,
    r"parse\(.films\.ttl": write_film_graph,
    r"export books ": lambda: Dataset("books", threads=1).split(),
    r"export brands ": lambda: Dataset("brands", threads=1).split(),
    r"read films --scheduler": attach_one_poster,
}


def run_setup_functions(code: str) -> None:
    for pattern, setup_function in SETUP_FUNCTIONS.items():
        if re.search(pattern, code):
            setup_function()
