import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from kvqa_build.algorithms.near_duplicates import MAX_HAMMING_DISTANCE, cluster_hashes
from kvqa_build.algorithms.union_find import UnionFind
from kvqa_build.images.verify import verify_image
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.images import encode_image, make_film_id, make_jpeg, make_test_image, write_files
from tests.support.perceptual_hashes import flip_random_bits, make_random_hashes
from tests.support.results import read_rows


def test_clusters_equal_those_of_an_exhaustive_comparison():
    rng = np.random.default_rng(0)
    generations = [make_random_hashes(200, rng)]
    for bit_count in (MAX_HAMMING_DISTANCE, 2, MAX_HAMMING_DISTANCE + 6, 20, MAX_HAMMING_DISTANCE + 1):
        generations.append(flip_random_bits(generations[-1], bit_count, rng))
    hashes = np.concatenate(generations)
    distances = np.bitwise_count(hashes[:, None] ^ hashes).sum(axis=2)
    clusters = UnionFind()
    for left, right in np.argwhere(distances <= MAX_HAMMING_DISTANCE).tolist():
        clusters.union(left, right)
    lowest_index_by_root = {}
    expected = [lowest_index_by_root.setdefault(clusters.find_root(index), index) for index in range(len(hashes))]
    assert cluster_hashes(hashes.tobytes(), MAX_HAMMING_DISTANCE).tolist() == expected


def test_many_near_duplicates_form_one_cluster():
    rng = np.random.default_rng(0)
    unrelated_hashes = make_random_hashes(1000, rng)
    near_duplicates = flip_random_bits(np.tile(unrelated_hashes[0], (100_000, 1)), 5, rng)
    hashes = np.concatenate([unrelated_hashes, near_duplicates])
    assert cluster_hashes(hashes.tobytes(), MAX_HAMMING_DISTANCE).tolist() == [*range(1000), *[0] * 100_000]


def test_near_duplicates_share_a_split_and_the_audit_reports_any_that_do_not(dataset, tmp_path):
    crawl_records(dataset, "movie", make_film_records(60))
    files = {}
    for number in range(1, 31):
        files[f"{number}.jpg"] = make_jpeg(number)
        files[f"{number + 30}.webp"] = encode_image(make_test_image(number).resize((90, 135)), "WEBP", quality=50)
    dataset.images(write_files(tmp_path / "posters", files))
    dataset.split()
    assignments = {row["anchor_id"]: (row["group_id"], row["split"]) for row in read_rows(dataset, "splits")}
    assert all(assignments[make_film_id(number)] == assignments[make_film_id(number + 30)] for number in range(1, 31))
    assert len(set(assignments.values())) == 30
    assert dataset.audit().checks["leakage"].passed

    images = read_rows(dataset, "images")
    train_image, test_image = (
        next(image for image in images if assignments[image["anchor_id"]][1] == split) for split in ("train", "test")
    )
    test_image["phash"] = f"{int(train_image['phash'], 16) ^ 0b10101:064x}"
    pq.write_table(pa.Table.from_pylist(images), dataset.path / "images.parquet")
    findings = dataset.audit().checks["leakage"].findings
    assert "groups of anchors that are connected across splits by image" in [finding.what for finding in findings]


def test_real_posters_cluster_only_with_their_own_copies(real_data_directory):
    paths = sorted((real_data_directory / "movie-posters/images").iterdir())[:300]
    contents = [path.read_bytes() for path in paths]
    contents += [encode_image(Image.open(path).reduce(2), quality=50) for path in paths]
    hashes = bytes.fromhex("".join(verify_image(content, sha256="")[0].phash for content in contents))
    assert cluster_hashes(hashes, MAX_HAMMING_DISTANCE).tolist() == [*range(300)] * 2
