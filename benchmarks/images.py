"""Benchmark the images stage and the near-duplicate search on directories of JPEG files, and print Markdown tables.

    python -m benchmarks.images DIRECTORY...

This requires the `benchmarks` extra. The files are not modified.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from benchmarks.markdown_tables import print_header, print_row
from kvqa_build import Dataset
from kvqa_build.algorithms.near_duplicates import MAX_HAMMING_DISTANCE, cluster_hashes
from kvqa_build.images.verify import MIN_SIDE_PIXELS, verify_image
from tests.support.images import encode_image
from tests.support.perceptual_hashes import flip_random_bits, make_random_hashes

REPEAT_COUNT = 3
DISTANCE_THRESHOLDS = (8, 16, 24, MAX_HAMMING_DISTANCE, 40, 48, 64)
ALTERATIONS = {  # the scale and the JPEG quality
    "Quality 75": (1, 75),
    "Quality 30": (1, 30),
    "Scaled to half": (0.5, 75),
    "Scaled to a third, quality 60": (1 / 3, 60),
    "Scaled by 1.5": (1.5, 85),
}
PEERS_SCRIPT = Path(__file__).with_name("peers.py")


def time_python_process(*arguments: object, setup: Callable[[], object] = lambda: None) -> tuple[float, float]:
    """Return the median wall-clock seconds and CPU seconds of a Python process. `setup` runs before each repetition."""

    def get_child_cpu_seconds() -> float:
        times = os.times()
        return times.children_user + times.children_system

    wall_seconds, cpu_seconds = [], []
    for _ in range(REPEAT_COUNT):
        setup()
        wall_start, cpu_start = time.perf_counter(), get_child_cpu_seconds()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        wall_seconds.append(time.perf_counter() - wall_start)
        cpu_seconds.append(get_child_cpu_seconds() - cpu_start)
    return median(wall_seconds), median(cpu_seconds)


def benchmark_stage(paths: list[Path], work_directory: Path) -> None:
    """Time the `images` command, with each file as the image of one synthetic film."""
    image_directory = work_directory / "images"
    image_directory.mkdir()
    for number, path in enumerate(paths, 1):
        (image_directory / f"tt{number:07}.jpg").symlink_to(path)
    catalogue_path = work_directory / "films.csv"
    rows = "".join(f"tt{number:07},Film{number}\n" for number in range(1, len(paths) + 1))
    catalogue_path.write_text(f"imdb_id,title\n{rows}")
    template_directory, dataset_directory = work_directory / "crawled", work_directory / "dataset"
    Dataset(template_directory).crawl("movie", f"catalogue={catalogue_path}")

    def reset_dataset() -> None:
        shutil.rmtree(dataset_directory, ignore_errors=True)
        shutil.copytree(template_directory, dataset_directory)

    command = ("-m", "kvqa_build", "images", dataset_directory, "--from", image_directory)
    peer_command = (PEERS_SCRIPT, "images", image_directory, work_directory)
    timings = {
        "Plain Pillow, hashlib and ImageHash loop": time_python_process(*peer_command),
        "`images`": time_python_process(*command, setup=reset_dataset),
        "`images` again, with nothing changed": time_python_process(*command),
    }
    attached_count = pq.read_metadata(dataset_directory / "images.parquet").num_rows
    print_header(f"{len(paths):,} files, {attached_count:,} attached", "Seconds", "CPU seconds")
    for task, (wall_seconds, cpu_seconds) in timings.items():
        print_row([task, f"{wall_seconds:.2f}", f"{cpu_seconds:.2f}"])


def compute_phash(content: bytes) -> np.ndarray:
    metadata, _ = verify_image(content, sha256="")
    return np.frombuffer(bytes.fromhex(metadata.phash), np.uint64)


def generate_altered_copies(paths: list[Path], scale: float, quality: int) -> Iterator[tuple[int, bytes]]:
    """Yield the index and an altered copy of each file, unless the copy is too small to be attached."""
    for index, path in enumerate(paths):
        with Image.open(path) as image:
            size = round(image.width * scale), round(image.height * scale)
            if min(size) >= MIN_SIDE_PIXELS:
                yield index, encode_image(image.convert("RGB").resize(size), quality=quality)


def benchmark_thresholds(paths: list[Path]) -> None:
    """Print the recall of each threshold. Matches among the originals have no labels, so they are only counted."""
    hashes = np.array([compute_phash(path.read_bytes()) for path in paths])
    print_header("Maximum distance in bits", *DISTANCE_THRESHOLDS)
    for alteration, (scale, quality) in ALTERATIONS.items():
        copies = generate_altered_copies(paths, scale, quality)
        distances = np.array([np.bitwise_count(hashes[index] ^ compute_phash(copy)).sum() for index, copy in copies])
        print_row([alteration, *(f"{(distances <= threshold).mean():.2%}" for threshold in DISTANCE_THRESHOLDS)])
    pair_distances = np.concatenate(
        [np.bitwise_count(hashes[:index] ^ phash).sum(axis=1, dtype=np.int16) for index, phash in enumerate(hashes)]
    )
    match_counts = ((pair_distances <= threshold).sum() for threshold in DISTANCE_THRESHOLDS)
    print_row([f"Matching pairs, out of {len(pair_distances):,}", *match_counts])


def benchmark_search(hash_count: int = 1_000_000, pair_count: int = 10_000) -> None:
    """Time the clustering of synthetic hashes, and print its recall of `pair_count` injected near-duplicate pairs."""
    rng = np.random.default_rng(0)
    random_hashes = make_random_hashes(hash_count, rng)
    first_half = random_hashes[: hash_count // 2]
    identical_hashes = np.tile(random_hashes[-1], (hash_count // 2, 1))
    hash_sets = {
        "Random": random_hashes,
        "Half of them identical": np.concatenate([first_half, identical_hashes]),
        "Half of them similar": np.concatenate([first_half, flip_random_bits(identical_hashes, 6, rng)]),
    }
    print_header(
        f"{hash_count:,} hashes", "CPU seconds", "Pairs found, 16 bits apart", f"{MAX_HAMMING_DISTANCE} bits apart"
    )
    originals, copies = slice(pair_count), slice(pair_count, 2 * pair_count)
    for name, hashes in hash_sets.items():
        close_originals, far_originals = np.split(hashes[originals], 2)
        hashes[copies] = np.concatenate(
            [flip_random_bits(close_originals, 16, rng), flip_random_bits(far_originals, MAX_HAMMING_DISTANCE, rng)]
        )
        start = time.process_time()
        roots = cluster_hashes(hashes.tobytes(), MAX_HAMMING_DISTANCE)
        cpu_seconds = time.process_time() - start
        close_recall, far_recall = (roots[copies] == roots[originals]).reshape(2, -1).mean(axis=1)
        print_row([name, f"{cpu_seconds:.1f}", f"{close_recall:.2%}", f"{far_recall:.2%}"])


def main() -> None:
    paths = sorted(path.resolve() for directory in sys.argv[1:] for path in Path(directory).rglob("*.jpg"))
    if not paths:
        sys.exit(__doc__)
    with TemporaryDirectory() as work_directory:
        benchmark_stage(paths, Path(work_directory))
    benchmark_thresholds(paths)
    benchmark_search()


if __name__ == "__main__":
    main()
