import pytest

from tests.support.files import write_csv
from tests.support.paraphrases import append_please, export_task_rows


@pytest.fixture
def completed_tasks_path(films, tmp_path):
    """A CSV file with one paraphrase of every wording of `films`."""
    tasks = export_task_rows(films, tmp_path / "tasks.csv")
    return write_csv(tmp_path / "completed.csv", [task | {"paraphrase": append_please(task["text"])} for task in tasks])
