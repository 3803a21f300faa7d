import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kvqa_build import Dataset
from kvqa_build.storage.schemas import SPLIT_FILES
from tests.support.catalogue import make_film_records, make_word
from tests.support.files import write_csv


class DatasetEditor:
    """Holds the tables of a dataset as lists of rows that a test can modify. Each question also has its `split`."""

    def __init__(self, dataset):
        self.dataset = dataset
        self.entities = self._read_table("kb/entities")
        self.facts = self._read_table("kb/facts")
        self.assignments = self._read_table("splits/anchors")
        self.questions = [
            row | {"split": split} for split in SPLIT_FILES for row in self._read_table(f"splits/{split}")
        ]

    def find_questions(self, **column_values):
        return [row for row in self.questions if column_values.items() <= row.items()]

    def find_question(self, **column_values):
        return self.find_questions(**column_values)[0]

    def get_entity(self, entity_id):
        return next(row for row in self.entities if row["entity_id"] == entity_id)

    def get_anchor(self, question):
        return self.get_entity(question["anchor_id"])

    def get_first_cited_fact(self, question):
        return next(row for row in self.facts if row["fact_id"] == question["fact_ids"][0])

    def move_anchor(self, anchor_id, split):
        """Move the anchor and its questions to `split`, in a group of its own."""
        for row in self.questions + self.assignments:
            if row["anchor_id"] == anchor_id:
                row.update(split=split, group_id=f"{anchor_id} alone")

    def save_and_audit(self):
        """Write the tables and audit them. Return `<check name>: <what>` for each finding."""
        self._write_table("kb/entities", self.entities)
        self._write_table("kb/facts", self.facts)
        self._write_table("splits/anchors", self.assignments)
        self._write_table("questions", self.questions)
        for split in SPLIT_FILES:
            self._write_table(f"splits/{split}", self.find_questions(split=split))
        audit = self.dataset.audit()
        findings = [f"{name}: {finding.what}" for name, check in audit.checks.items() for finding in check.findings]
        assert audit.passed == (not findings)
        return findings

    def _read_table(self, name):
        return pq.read_table(self.dataset.path / f"{name}.parquet").to_pylist()

    def _write_table(self, name, rows):
        path = self.dataset.path / f"{name}.parquet"
        nullable_schema = pa.schema((field.name, field.type) for field in pq.read_schema(path))
        pq.write_table(pa.Table.from_pylist(rows, nullable_schema), path)


@pytest.fixture(scope="session")
def valid_dataset(tmp_path_factory):
    """600 films, of which the first 100 form series of two."""
    directory = tmp_path_factory.mktemp("valid")
    records = [
        record | {"series": f"Saga {make_word(index // 2)}" if index < 100 else ""}
        for index, record in enumerate(make_film_records(600))
    ]
    dataset = Dataset(directory / "films")
    dataset.crawl("movie", f"catalogue={write_csv(directory / 'films.csv', records)}")
    dataset.split()
    return dataset


@pytest.fixture
def editor(valid_dataset, tmp_path):
    """An editor of a copy of `valid_dataset`."""
    return DatasetEditor(Dataset(shutil.copytree(valid_dataset.path, tmp_path / "copy")))
