"""Export paraphrasing tasks, and read the paraphrases that a dataset has accepted."""

import csv
import json


def export_task_rows(dataset, path, **options):
    dataset.paraphrase_export(path, **options)
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def append_please(question):
    """Return a paraphrase that is valid for any wording."""
    return f"{question[:-1]}, please?"


def read_accepted_texts(dataset):
    path = dataset.path / "annotations/paraphrases.jsonl"
    return [json.loads(line)["text"] for line in path.read_text().splitlines()] if path.exists() else []
