"""Read the tables and files of a dataset directory."""

from collections import Counter

import pyarrow.parquet as pq

from kvqa_build.storage.descriptions import find_reject_description


def read_rows(dataset, table):
    return dataset.table(table).to_pylist()


def read_fact_values(dataset, relation, current=None):
    """Map the label of each subject to its sorted values of `relation`. `current` filters on that column if set."""
    labels = {row["entity_id"]: row["label"] for row in read_rows(dataset, "entities")}
    values_by_label = {}
    for fact in sorted(read_rows(dataset, "facts"), key=lambda fact: fact["value"]):
        if fact["relation"] == relation and current in (None, fact["current"]):
            values_by_label.setdefault(labels[fact["subject_id"]], []).append(fact["value"])
    return values_by_label


def read_anchors(dataset):
    """Map the label of each anchor to its row in `entities`."""
    return {row["label"]: row for row in read_rows(dataset, "entities") if row["is_anchor"]}


def read_answers(dataset, template_id):
    """Map the label of each anchor to the answers of its open question from `template_id`."""
    labels = {row["entity_id"]: label for label, row in read_anchors(dataset).items()}
    questions = (row for row in read_rows(dataset, "questions") if row["template_id"] == template_id)
    return {labels[row["anchor_id"]]: row["answers"] for row in questions}


def read_reject_reasons(dataset, stage):
    """Return the number of rejects for each reason. Every reason must have a description for the terminal."""
    counts = Counter()
    for row in read_rows(dataset, f"rejects/{stage}"):
        assert find_reject_description(row["reason"]), f"descriptions.yaml lacks {row['reason']!r}"
        counts[row["reason"]] += row["count"]
    return counts


def read_all_tables(directory):
    """Read every Parquet file outside hidden directories with pyarrow, as an external program would."""
    paths = (path for path in sorted(directory.rglob("*.parquet")) if path.exists())
    visible_paths = (path for path in paths if not path.relative_to(directory).parts[0].startswith("."))
    return {path.relative_to(directory).as_posix(): pq.read_table(path) for path in visible_paths}


def read_kb_tables(dataset):
    return {name: dataset.table(name) for name in ("entities", "facts", "gaps")}


def read_directory_files(directory):
    """Map the path of each file under `directory` to its bytes."""
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
