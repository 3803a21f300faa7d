"""Time every command and its peer, check that their outputs agree, and print the tables of docs/performance.md.

    python -m benchmarks.run WORK_DIRECTORY [sources] [pipeline] [shapes] [pictures] [resume] [scale]

Without any names, all parts run. This requires the `dev` and `benchmarks` extras, and GNU `time`, `pigz` and
`wikibase-dump-filter` (from npm) on the PATH. Inputs are generated in WORK_DIRECTORY once, and later runs reuse them.
"""

import compileall
import csv
import os
import shlex
import sys
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import kvqa_build
from benchmarks import inputs
from benchmarks.markdown_tables import print_header, print_row
from benchmarks.measuring import (
    PYTHON,
    REPEAT_COUNT,
    DatasetCall,
    Measurement,
    Peer,
    generate_input,
    make_reset_setup,
    measure_command,
    print_benchmark_header,
    reset_directory,
    run_benchmark,
)
from benchmarks.resume import benchmark_resume
from kvqa_build.export.run import FORMATS
from tests.support.files import write_csv
from tests.support.sparql_server import start_oxigraph

_PEERS_COMMAND = f"{PYTHON} {shlex.quote(str(Path(__file__).resolve().with_name('peers.py')))}"
_DUMP_FILTER_COMMAND = "wikibase-dump-filter --claim P31:Q11424 --simplify --languages en --quiet"
_TITLE_COUNT = 1_040_000  # A quarter of the titles are films, which is as many as text-KVQA has images.


def _format_bare_id(column: str) -> str:
    """Return an SQL expression for the id in `column` without its scheme or URL prefix."""
    return rf"regexp_extract({column}, '\w+$')"


def _build_facts_query(relation: str, value_expression: str = "value") -> str:
    return f"""SELECT {_format_bare_id("subject_id")}, {value_expression} FROM 'crawled/kb/facts.parquet'
               WHERE relation = '{relation}'"""


def _make_crawl_peer(source_kind: str, location: str, *, relation: str, peer_relation: str) -> Peer:
    """The peer agrees if each anchor has the same values of `peer_relation` as kvqa-build has of `relation`."""
    peer_query = f"""SELECT {_format_bare_id("subject")}, value FROM 'peer/facts.parquet'
                     WHERE relation LIKE '%{peer_relation}'"""
    return Peer(f"{_PEERS_COMMAND} {source_kind} {location} peer", _build_facts_query(relation), peer_query)


def _benchmark_crawl(
    label: str, domain: str, source: str, peer: Peer, *, repeat_count: int = 1, measure_api: bool = True
) -> None:
    call = DatasetCall("crawl", "crawled", domain=domain, sources=source)
    run_benchmark(label, call, make_reset_setup("crawled"), peer, repeat_count=repeat_count, measure_api=measure_api)


def _benchmark_dump_crawl(label: str, dump_path: str, *, repeat_count: int) -> None:
    peer = Peer(
        f"pigz -dc {dump_path} | grep '\"Q11424\"' | {_DUMP_FILTER_COMMAND} > peer/films.json",
        _build_facts_query("director", _format_bare_id("object_id")),
        "SELECT json ->> 'id', json ->> '$.claims.P57[0]' FROM read_ndjson_objects('peer/films.json')",
    )
    _benchmark_crawl(label, "movie", f"wikidata-dump={dump_path}", peer, repeat_count=repeat_count)


def _benchmark_split(label: str, *, repeat_count: int = 1) -> None:
    """The peer samples different questions, so only the anchors are compared, including those with no question."""
    peer = Peer(
        f"{_PEERS_COMMAND} questions crawled peer",
        """SELECT anchor_id FROM 'dataset/splits/[tv]*.parquet'
           UNION SELECT "where" FROM 'dataset/rejects/questions.parquet' WHERE reason = 'anchor with no question'
        """,
        "SELECT anchor_id FROM 'peer/[tv]*.jsonl'",
    )
    setup = make_reset_setup("dataset", copy_from="crawled")
    run_benchmark(label, DatasetCall("split", "dataset"), setup, peer, repeat_count=repeat_count)


def benchmark_sources() -> None:
    print_benchmark_header("Input to `crawl`")
    for entity_count in (2_000, 200_000):
        dump_path = generate_input(f"dump-{entity_count}.json.gz", inputs.write_dump, entity_count)
        _benchmark_dump_crawl(f"Dump of {entity_count:,} entities", dump_path, repeat_count=REPEAT_COUNT)
    for film_count in (200, 10_000):
        triples_path = generate_input(f"items-{film_count}.nt", inputs.write_film_triples, film_count)
        with TemporaryDirectory(dir=".") as store_directory, start_oxigraph(store_directory, triples_path) as server:
            peer = _make_crawl_peer("sparql", server.url, relation="director", peer_relation="P57")
            _benchmark_crawl(f"Endpoint with {film_count:,} films", "movie", f"wikidata={server.url}", peer)
    for label_format, domain, source_kind, path_format, write_input, sizes in (
        ("Catalogue of {:,} books", "book", "catalogue", "books-{}.csv", inputs.write_catalogue, (2_600, 260_000)),
        ("Open Library, {:,} works", "book", "openlibrary", "works-{}", inputs.write_openlibrary, (2_000, 200_000)),
        ("Turtle with {:,} films", "movie", "rdf", "films-{}.ttl", inputs.write_turtle, (1_000, 50_000)),
    ):
        relation = "author" if domain == "book" else "director"
        for size in sizes:
            path = generate_input(path_format.format(size), write_input, size)
            peer = _make_crawl_peer(source_kind, path, relation=relation, peer_relation=relation)
            _benchmark_crawl(label_format.format(size), domain, f"{source_kind}={path}", peer)
    imdb_path = generate_input(f"imdb-{_TITLE_COUNT}", inputs.write_imdb, _TITLE_COUNT)
    names_path = generate_input("names.txt", inputs.write_film_titles, Path(imdb_path), 10_000)
    dump_path = generate_input("films-50000.json", inputs.write_film_dump, 50_000)
    for label, options in {
        "IMDb, 10,000 anchors by name": {"sources": f"imdb={imdb_path}", "anchors": names_path},
        "IMDb, merged with a dump of 50,000 films": {"sources": [f"imdb={imdb_path}", f"wikidata-dump={dump_path}"]},
    }.items():
        call = DatasetCall("crawl", "crawled", domain="movie", **options)
        run_benchmark(label, call, make_reset_setup("crawled"), measure_api=False)


def _fill_csv_column(path: str, column: str, value_formats: list[str]) -> None:
    """Repeat each row once for each format. `{}` is replaced by the row's text without its question mark."""
    rows = csv.DictReader(Path(path).read_text("utf-8-sig").splitlines())
    filled_rows = [
        row | {column: value_format.format(row.get("text", "")[:-1])} for row in rows for value_format in value_formats
    ]
    write_csv(Path(path), filled_rows)


def _benchmark_dataset_commands(*, measure_api: bool) -> None:
    """Measure every command that takes the finished dataset in the directory `dataset`, which has no images."""
    benchmark = partial(run_benchmark, measure_api=measure_api)
    benchmark("`build`, nothing stale", DatasetCall("build", "dataset"))
    benchmark("`audit`", DatasetCall("audit", "dataset"))
    baseline_call = DatasetCall("baseline", "dataset", models=["prior", "lookup"], oracle=True)
    benchmark("`baseline`, `prior` and `lookup`", baseline_call)
    benchmark("`score`", DatasetCall("score", "dataset", "dataset/baselines/prior.jsonl"))

    for csv_path in ("paraphrases.csv", "verdicts.csv"):
        Path(csv_path).unlink(missing_ok=True)
    benchmark("`paraphrase export`", DatasetCall("paraphrase_export", "dataset", out="paraphrases.csv"))
    benchmark("`review export`", DatasetCall("review_export", "dataset", out="verdicts.csv"))
    word_pairs = product(("please", "then", "again"), ("friend", "now", "sir"))
    _fill_csv_column("paraphrases.csv", "paraphrase", [f"{{}}, {first}, {second}?" for first, second in word_pairs])
    _fill_csv_column("verdicts.csv", "verdict", ["wrong"])
    copy_dataset = make_reset_setup("copy", copy_from="dataset")
    benchmark("`paraphrase import`", DatasetCall("paraphrase_import", "copy", "paraphrases.csv"), copy_dataset)
    benchmark("`review import`", DatasetCall("review_import", "copy", "verdicts.csv", reviewer="a"), copy_dataset)

    copy_dataset()
    for format_name in FORMATS:
        output_directory = f"release-{format_name}"
        output_path = f"{output_directory}/{'kb.nt' if format_name == 'rdf' else ''}"
        call = DatasetCall("export", "copy", format=format_name, out=output_path, public=False)
        benchmark(f"`export`, `{format_name}`", call, make_reset_setup(output_directory))
    question_paths = {split: f"release-textkvqa/{split}.json" for split in ("train", "validation", "test")}
    call = DatasetCall("import_", "copy", format="textkvqa", questions=question_paths, kb="release-textkvqa/kb.json")
    benchmark("`import`, `textkvqa`", call, make_reset_setup("copy"))


def benchmark_pipeline() -> None:
    for title_count in (_TITLE_COUNT // 100, _TITLE_COUNT):
        print_benchmark_header(f"{title_count // inputs.TITLES_PER_FILM:,} films")
        imdb_path = generate_input(f"imdb-{title_count}", inputs.write_imdb, title_count)
        peer = _make_crawl_peer("imdb", imdb_path, relation="director", peer_relation="directors")
        label = f"`crawl`, IMDb with {title_count:,} titles"
        _benchmark_crawl(label, "movie", f"imdb={imdb_path}", peer, repeat_count=REPEAT_COUNT)
        _benchmark_split("`questions` and `split`", repeat_count=REPEAT_COUNT)
        _benchmark_dataset_commands(measure_api=title_count < _TITLE_COUNT)


def benchmark_skewed_inputs() -> None:
    print_benchmark_header("Input and command")
    dump_path = generate_input("long.json.gz", inputs.write_dump, 134, 9_000)
    _benchmark_dump_crawl("Dump with lines of 5 MB, `crawl`", dump_path, repeat_count=1)
    for index, skew_name in enumerate(inputs.SKEWS):
        path = generate_input(f"shape-{index}.csv", inputs.write_skewed_films, 50_000, skew_name)
        peer = _make_crawl_peer("catalogue", path, relation="composer", peer_relation="composer")
        _benchmark_crawl(f"{skew_name}, `crawl`", "movie", f"catalogue={path}", peer, measure_api=False)
        _benchmark_split(f"{skew_name}, `questions` and `split`")
        run_benchmark(f"{skew_name}, `audit`", DatasetCall("audit", "dataset"), measure_api=False)


def _crawl_posters(poster_count: int) -> tuple[str, DatasetCall]:
    """Crawl the posters' films into `crawled`. Return the input directory, and the call that attaches its images."""
    posters_path = generate_input(f"posters-{poster_count}", inputs.write_posters, poster_count)
    reset_directory("crawled")
    kvqa_build.Dataset("crawled").crawl("movie", f"catalogue={posters_path}/films.csv")
    return posters_path, DatasetCall("images", "copy", origins=f"{posters_path}/pictures")


def _benchmark_attaching(poster_count: int) -> None:
    posters_path, images_call = _crawl_posters(poster_count)
    peer = Peer(
        f"{_PEERS_COMMAND} images {posters_path}/pictures peer",
        "SELECT sha256, width, height FROM 'copy/images.parquet'",
        "SELECT sha256, width, height FROM 'peer/images.parquet'",
    )
    setup = make_reset_setup("copy", copy_from="crawled")
    run_benchmark(f"`images`, {poster_count:,} images", images_call, setup, peer)


def _benchmark_reading(poster_count: int) -> str:
    """Leave the result in the directory `dataset`, and return the input directory."""
    posters_path, images_call = _crawl_posters(poster_count)
    measure_command(images_call.cli_command, make_reset_setup("copy", copy_from="crawled"))
    peer = Peer(
        f"{_PEERS_COMMAND} ocr {posters_path}/pictures peer",
        f"""SELECT {_format_bare_id("anchor_id")} FROM 'dataset/links.parquet'
            SEMI JOIN 'dataset/images.parquet' USING (image_id, anchor_id) WHERE rank = 1""",
        f"""SELECT imdb_id FROM '{posters_path}/films.csv' JOIN 'peer/ocr.parquet' USING (imdb_id)
            WHERE levenshtein(upper(title), upper(text)) < 4""",
    )
    setup = make_reset_setup("dataset", copy_from="copy")
    run_benchmark(f"`read`, {poster_count} images", DatasetCall("read", "dataset"), setup, peer)
    return posters_path


def benchmark_images() -> None:
    print_benchmark_header("With images")
    run_benchmark("`init`", DatasetCall("init", "copy", domain="movie"), make_reset_setup("copy"))
    run_benchmark("`demo`", DatasetCall("demo", "copy"), make_reset_setup("copy"))
    for attach_count, read_count in ((100, 10), (5_000, 100)):
        _benchmark_attaching(attach_count)
        posters_path = _benchmark_reading(read_count)
    measure_command(DatasetCall("split", "dataset").cli_command)
    setup = make_reset_setup("copy", copy_from="dataset")
    run_benchmark(f"`baseline`, `ggnn`, {read_count} images", DatasetCall("baseline", "copy", models="ggnn"), setup)
    image_path = min(Path(posters_path, "pictures").iterdir())
    run_benchmark("`ask`", DatasetCall("ask", "copy", str(image_path), "Who directed this movie?"))


def _measure_stages(title_count: int) -> dict[str, Measurement]:
    imdb_path = generate_input(f"imdb-{title_count}", inputs.write_imdb, title_count)
    directory = f"scaled-{title_count}"
    calls = {
        "`crawl`": DatasetCall("crawl", directory, domain="movie", sources=f"imdb={imdb_path}"),
        "`questions`": DatasetCall("questions", directory),
        "`split`": DatasetCall("split", directory),
        "`audit`": DatasetCall("audit", directory),
        "`baseline`, `prior`": DatasetCall("baseline", directory, models="prior"),
        "`score`": DatasetCall("score", directory, f"{directory}/baselines/prior.jsonl"),
        "`export`, `jsonl`": DatasetCall("export", directory, format="jsonl", out="release-jsonl", public=False),
    }
    reset_directory(directory)
    remove_release = make_reset_setup("release-jsonl")
    measurements = {label: measure_command(call.cli_command, remove_release) for label, call in calls.items()}
    remove_release()
    return measurements


def benchmark_scaling() -> None:
    print_header("Command", "Base size (s)", "10x size (s)", "Time ratio", "Peak MB at 10x size")
    small_results, large_results = _measure_stages(_TITLE_COUNT), _measure_stages(10 * _TITLE_COUNT)
    for label, small in small_results.items():
        large = large_results[label]
        ratio = large.seconds / small.seconds
        print_row([label, f"{small.seconds:.1f}", f"{large.seconds:.0f}", f"{ratio:.1f}", f"{large.peak_megabytes:,}"])


PARTS = {
    "sources": benchmark_sources,
    "pipeline": benchmark_pipeline,
    "shapes": benchmark_skewed_inputs,
    "pictures": benchmark_images,
    "resume": benchmark_resume,
    "scale": benchmark_scaling,
}


def main(work_directory: str = "", *part_names: str) -> None:
    if not work_directory or any(name not in PARTS for name in part_names):
        sys.exit(__doc__)
    # pip has already compiled the peers' libraries to bytecode, so do the same for a fair comparison.
    compileall.compile_dir(Path(kvqa_build.__file__).parent, quiet=1)
    Path(work_directory, "peer").mkdir(parents=True, exist_ok=True)
    os.chdir(work_directory)
    for name in part_names or PARTS:
        PARTS[name]()


if __name__ == "__main__":
    main(*sys.argv[1:])
