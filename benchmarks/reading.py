"""Measure the accuracy and speed of `read` on real images, compare it with its peers, and print Markdown tables.

    python -m benchmarks.reading DATA_DIRECTORY WORK_DIRECTORY [accuracy] [ocr] [linking]

The datasets and their OCR caches are created in WORK_DIRECTORY and reused. Timings require an idle machine.
"""

import csv
import hashlib
import random
import resource
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from string import ascii_lowercase
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, extract

from benchmarks.markdown_tables import print_header, print_row
from kvqa_build import Dataset
from kvqa_build.engine.database import Database, count_usable_cores
from kvqa_build.inputs.identifiers import infer_ids
from kvqa_build.linking.linker import Linker
from kvqa_build.linking.proposals import MIN_PROPOSAL_SIMILARITY, propose_names
from kvqa_build.linking.trigram_index import TrigramIndex
from kvqa_build.ocr.words import Word
from tests.support.files import write_csv
from tests.support.image_datasets import write_images_table

# The domain and the KB sources of each image set. `{}` stands for the data directory.
BRAND_KB = (
    "business",
    "wikidata-dump={}/wikidata-rebuilt/films-and-brands.json.gz",
    "nsi={}/name-suggestion-index/nsi.json.gz",
)
IMAGE_SETS = {
    "movie-posters": ("movie", "imdb={}/imdb/popular"),
    "book-covers-large": ("book", "catalogue={}/book-covers-large/manifest.csv"),
    "book-covers-small": ("book", "catalogue={}/book-covers-small/catalogue.csv.gz"),
    "storefronts": BRAND_KB,
    "flickr-logos": BRAND_KB,
}
TIMED_IMAGE_SETS = ("movie-posters", "book-covers-large", "book-covers-small", "storefronts")
SET_SCORED_BY_TITLE = "book-covers-small"  # Any anchor with the same main title counts as correct.
ID_COLUMNS = ("imdb_id", "isbn13", "isbn10", "wikidata_id")
NO_ANCHOR_ID = "none"
TIMED_IMAGE_COUNT = 100
TITLE_COUNT = 200_000
MISREAD_TITLE_COUNT = 3000
LINKED_POSTER_COUNT = 200
CDIST_BATCH_SIZE = 500
TIMING_COLUMNS = ("Task", "Seconds", "Peer's", "Speedup", "CPU seconds", "Peer's", "Speedup")
PEERS_SCRIPT = Path(__file__).with_name("peers.py")


class ImageOutcome(NamedTuple):
    is_held_out: bool
    is_link_correct: bool
    is_proposal_correct: bool
    found_raw: bool
    found_corrected: bool


class TimedCall(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    result: Any


def is_held_out(file_name: str) -> bool:
    """The linker's weights and the OCR settings were tuned on the other half of the images."""
    return hashlib.sha256(f"images/{file_name}".encode()).digest()[0] % 2 == 1


def prepare_dataset(data_directory: Path, set_name: str, directory: Path, sample_size: int | None = None) -> Dataset:
    """Create the dataset unless it exists, with the images whose anchor is in the KB and those that show no anchor."""
    dataset = Dataset(directory)
    if (directory / "images.parquet").exists():
        return dataset
    domain, *sources = IMAGE_SETS[set_name]
    dataset.crawl(domain, [source.format(data_directory) for source in sources])
    anchor_ids = {
        external_id: entity["entity_id"]
        for entity in dataset.table("entities").to_pylist()
        if entity["is_anchor"]
        for external_id in entity["external_ids"]
    }
    set_directory = data_directory / set_name
    images = []
    for row in csv.DictReader((set_directory / "manifest.csv").read_text("utf-8").splitlines()):
        raw_id = next(filter(None, map(row.get, ID_COLUMNS)), None)
        anchor_id = next(filter(None, map(anchor_ids.get, infer_ids(raw_id))), None) if raw_id else NO_ANCHOR_ID
        if anchor_id:
            images.append((set_directory / row["image"], anchor_id))
    write_images_table(dataset, random.Random(0).sample(images, sample_size) if sample_size else images)
    return dataset


def collect_outcomes(dataset: Dataset, set_name: str, work_directory: Path) -> dict[str, list[ImageOutcome]]:
    """Group the outcomes by the title of their table row. For an image without an anchor, no link is correct."""
    db = Database(work_directory, threads=1)
    for table in ("entities", "links", "word_proposals", "legibility"):
        db.create_parquet_view(table, next(dataset.path.rglob(f"{table}.parquet")))
    db.create_parquet_view("images", dataset.path / "images.parquet")
    rows = db.fetch_all(
        """WITH targets AS (
               SELECT entity_id AS anchor_id, if($by_title, normalize_name_compact(short_name), entity_id) AS target
               FROM entities),
           top_links AS (SELECT image_id, target FROM links JOIN targets USING (anchor_id) WHERE rank = 1),
           top_proposals AS (SELECT image_id, target FROM word_proposals JOIN targets USING (anchor_id) WHERE rank = 1)
           SELECT anchor_id, parse_filename(path), targets.target IS NOT DISTINCT FROM top_links.target,
                  targets.target IS NOT DISTINCT FROM top_proposals.target, found_raw, found_corrected
           FROM images JOIN legibility USING (image_id, anchor_id) LEFT JOIN targets USING (anchor_id)
           LEFT JOIN top_links USING (image_id) LEFT JOIN top_proposals USING (image_id)""",
        by_title=set_name == SET_SCORED_BY_TITLE,
    )
    outcomes_by_title = defaultdict(list)
    for anchor_id, file_name, *flags in rows:
        title = f"{set_name}, no anchor and no link" if anchor_id == NO_ANCHOR_ID else set_name
        outcomes_by_title[title].append(ImageOutcome(is_held_out(file_name), *flags))
    return outcomes_by_title


def benchmark_accuracy(data_directory: Path, work_directory: Path) -> None:
    print_header("Images", "Count", "Linker: tuning half", "held-out half", "all", "Word proposals", "Raw", "Corrected")
    for set_name in IMAGE_SETS:
        dataset = prepare_dataset(data_directory, set_name, work_directory / set_name)
        dataset.read()
        for title, outcomes in sorted(collect_outcomes(dataset, set_name, work_directory).items()):
            fractions = (
                fmean(outcome.is_link_correct for outcome in outcomes if not outcome.is_held_out),
                fmean(outcome.is_link_correct for outcome in outcomes if outcome.is_held_out),
                fmean(outcome.is_link_correct for outcome in outcomes),
                fmean(outcome.is_proposal_correct for outcome in outcomes),
                fmean(outcome.found_raw for outcome in outcomes),
                fmean(outcome.found_corrected for outcome in outcomes),
            )
            print_row([title, f"{len(outcomes):,}", *(f"{fraction:.1%}" for fraction in fractions)])


def time_call(function: Callable[[], Any]) -> TimedCall:
    """The CPU time includes that of child processes."""

    def get_cpu_seconds() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    wall_start, cpu_start = time.perf_counter(), get_cpu_seconds()
    result = function()
    return TimedCall(time.perf_counter() - wall_start, get_cpu_seconds() - cpu_start, result)


def compare_with_peer(task: str, function: Callable[[], Any], peer_function: Callable[[], Any]) -> tuple[Any, Any]:
    """Print a row of `TIMING_COLUMNS`, and return the results of both functions."""
    call, peer_call = time_call(function), time_call(peer_function)
    cells = [task]
    for seconds, peer_seconds in (
        (call.wall_seconds, peer_call.wall_seconds),
        (call.cpu_seconds, peer_call.cpu_seconds),
    ):
        cells += [f"{seconds:.2f}", f"{peer_seconds:.2f}", f"{peer_seconds / seconds:.1f}x"]
    print_row(cells)
    return call.result, peer_call.result


def run_python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def benchmark_ocr(data_directory: Path, work_directory: Path) -> None:
    """Compare the complete command, including linking and its tables, with a process that only calls `RapidOCR()`."""
    print_header(*TIMING_COLUMNS)
    dataset_directory = work_directory / "timed"
    for set_name in TIMED_IMAGE_SETS:
        shutil.rmtree(dataset_directory, ignore_errors=True)
        prepare_dataset(data_directory, set_name, dataset_directory, sample_size=TIMED_IMAGE_COUNT)
        compare_with_peer(
            f"{TIMED_IMAGE_COUNT} {set_name}",
            partial(run_python, "-m", "kvqa_build", "read", dataset_directory),
            partial(run_python, PEERS_SCRIPT, "ocr", dataset_directory / "images", work_directory),
        )


def crawl_titles(source_datasets: Sequence[Dataset], work_directory: Path, rng: random.Random) -> Dataset:
    """Return a dataset of `TITLE_COUNT` titles: the real ones, and others that join the halves of two real ones."""
    titles = {
        entity["short_name"]
        for dataset in source_datasets
        for entity in dataset.table("entities").to_pylist()
        if entity["is_anchor"]
    }
    tokenized_titles = [title.split() for title in sorted(titles)]
    while len(titles) < TITLE_COUNT:
        left, right = rng.sample(tokenized_titles, 2)
        titles.add(" ".join(left[: (len(left) + 1) // 2] + right[len(right) // 2 :]))
    records = [{"imdb_id": f"tt{number:07}", "title": title} for number, title in enumerate(sorted(titles), 1)]
    dataset = Dataset(work_directory / "titles")
    dataset.crawl("movie", f"catalogue={write_csv(work_directory / 'titles.csv', records)}")
    return dataset


def add_ocr_errors(text: str, rng: random.Random) -> str:
    """Delete, replace or double one character in six."""
    variants_by_character = ([character, "", rng.choice(ascii_lowercase), character * 2] for character in text)
    return "".join(rng.choices(variants, weights=[15, 1, 1, 1])[0] for variants in variants_by_character) or text


def search_exhaustively(texts: list[str], keys: list[str]) -> list[float]:
    """Return the best similarity of each text among all `keys`."""
    best_similarities = []
    for start in range(0, len(texts), CDIST_BATCH_SIZE):
        batch = texts[start : start + CDIST_BATCH_SIZE]
        similarities = cdist(batch, keys, scorer=Levenshtein.normalized_similarity, workers=count_usable_cores())
        best_similarities.extend(similarities.max(axis=1))
    return best_similarities


def compute_agreement(similarities: list[float], peer_similarities: list[float]) -> float:
    return fmean(abs(left - right) < 1e-5 for left, right in zip(similarities, peer_similarities, strict=True))


def compare_title_search(keys: list[str], rng: random.Random) -> float:
    """Time the search for misread titles. Return the fraction for which the index finds the best similarity."""
    index = TrigramIndex(keys)
    texts = [add_ocr_errors(key, rng) for key in rng.sample(keys, MISREAD_TITLE_COUNT)]

    def search_index(text: str) -> float:
        candidates = [keys[key_index] for key_index in index.find_similar_keys([text], limit=200)]
        matches = extract(text, candidates, scorer=Levenshtein.normalized_similarity)
        return max((similarity for _, similarity, _ in matches), default=0)

    similarities, peer_similarities = compare_with_peer(
        f"{MISREAD_TITLE_COUNT:,} misread titles: top 5",
        lambda: list(map(search_index, texts)),
        lambda: search_exhaustively(texts, keys),
    )
    return compute_agreement(similarities, peer_similarities)


def compare_poster_linking(linker: Linker, poster_dataset: Dataset, rng: random.Random) -> float:
    """Time the linking of posters. Return the fraction for which the top proposal has the best similarity."""
    poster_dataset.read()
    words_by_image = defaultdict(list)
    for row in poster_dataset.table("words").to_pylist():
        words_by_image[row["image_id"]].append(Word(*(row[name] for name in Word._fields)))
    posters = rng.sample(list(words_by_image.values()), LINKED_POSTER_COUNT)
    span_texts_by_poster = [
        list({span.text for span in document.spans}) for document in linker.build_documents(posters)
    ]
    names = linker.lexicon.names

    def link_posters() -> list[float]:
        best_similarities = []
        for document in linker.build_documents(posters):
            linker.link_document(document)
            matches = propose_names(names, document).values()
            best_similarities.append(max((match.similarity for match in matches), default=0))
        return best_similarities

    similarities, peer_similarities = compare_with_peer(
        f"{LINKED_POSTER_COUNT} posters: links and proposals",
        link_posters,
        lambda: [max(search_exhaustively(texts, names.keys), default=0) for texts in span_texts_by_poster],
    )
    expected = [similarity if similarity >= MIN_PROPOSAL_SIMILARITY else 0 for similarity in peer_similarities]
    return compute_agreement(similarities, expected)


def benchmark_linking(data_directory: Path, work_directory: Path) -> None:
    """Compare the trigram index and the linker with an exhaustive search by `cdist`."""
    rng = random.Random(0)
    poster_dataset, cover_dataset = (
        prepare_dataset(data_directory, set_name, work_directory / set_name)
        for set_name in ("movie-posters", "book-covers-small")
    )
    title_dataset = crawl_titles([poster_dataset, cover_dataset], work_directory, rng)
    indexing_seconds, _, linker = time_call(title_dataset.linker)
    keys = linker.lexicon.names.keys
    print_header(*TIMING_COLUMNS)
    title_agreement = compare_title_search(keys, rng)
    poster_agreement = compare_poster_linking(linker, poster_dataset, rng)
    print(f"\nIndexed {len(keys):,} names of {TITLE_COUNT:,} anchors in {indexing_seconds:.1f} s.")
    print(
        f"The best score equals the peer's for {title_agreement:.1%} of titles and {poster_agreement:.1%} of posters."
    )


def main() -> None:
    data_directory, work_directory = (Path(argument).absolute() for argument in sys.argv[1:3])
    work_directory.mkdir(parents=True, exist_ok=True)
    benchmarks = {"accuracy": benchmark_accuracy, "ocr": benchmark_ocr, "linking": benchmark_linking}
    requested_names = sys.argv[3:] or benchmarks
    for name, run_benchmark in benchmarks.items():
        if name in requested_names:
            run_benchmark(data_directory, work_directory)


if __name__ == "__main__":
    main()
