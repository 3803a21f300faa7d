"""Open the workspaces of a baseline run. `--limit` makes their `test` table a sample, for slow or paid models."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.engine.workspace import Workspace, open_workspace
from kvqa_build.progress import Progress
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.schemas import SPLIT_FILES, StoredTable

_TEST_SPLIT = SPLIT_FILES["test"]
_UNSAMPLED_TEST_SPLIT = replace(_TEST_SPLIT, name="unsampled_test")


@dataclass(frozen=True)
class WorkspaceFactory:
    directory: DatasetDirectory
    threads: int
    progress: Progress
    max_test_questions: int | None
    seed: int

    @contextmanager
    def open_workspace(self, input_tables: Iterable[StoredTable]) -> Iterator[Workspace]:
        """Open a workspace with `input_tables`. All workspaces have the same sample of the test split."""
        tables = [
            _UNSAMPLED_TEST_SPLIT if self.max_test_questions and table == _TEST_SPLIT else table
            for table in input_tables
        ]
        with open_workspace(self.directory, tables, self.threads, self.progress) as workspace:
            if self.max_test_questions and _UNSAMPLED_TEST_SPLIT in tables:
                _sample_questions(
                    workspace.db,
                    max_question_count=self.max_test_questions,
                    seed=self.seed,
                    questions_table=_UNSAMPLED_TEST_SPLIT.name,
                    output_table=_TEST_SPLIT.name,
                )
            yield workspace


def _sample_questions(
    db: Database, *, max_question_count: int, seed: int, questions_table: TableName, output_table: TableName
) -> None:
    """Both questions of a pair are sampled together, so that a constant answer still scores 50% on them."""
    sampled_ids: list[str] = []
    for (question_ids,) in db.fetch_all(
        f"""SELECT list(question_id)
            FROM (SELECT question_id, coalesce(pair_id, question_id) AS sampling_unit FROM {questions_table})
            GROUP BY sampling_unit ORDER BY seeded_hash($seed, 'sample|' || sampling_unit), sampling_unit""",
        seed=seed,
    ):
        if len(sampled_ids) + len(question_ids) <= max_question_count:
            sampled_ids += question_ids
    if sampled_ids:
        db.create_table_as(
            output_table,
            f"FROM {questions_table} WHERE question_id IN (SELECT unnest($ids::VARCHAR[]))",
            ids=sampled_ids,
        )
    else:
        db.create_view(output_table, f"FROM {questions_table}")
