"""Write paraphrasing tasks as a CSV file or as Label Studio tasks."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from kvqa_build.domain.builtin import ANNOTATION_DIRECTORY
from kvqa_build.domain.templates import Template
from kvqa_build.engine.database import Database
from kvqa_build.errors import KvqaError
from kvqa_build.inputs.csv_writer import TaskExportResult, encode_csv, validate_suffix, write_task_files
from kvqa_build.paraphrase.tasks import list_wording_tasks

TASK_FORMATS = {"csv": ".csv", "label-studio": ".json"}  # the file suffix of each format


def export_tasks(
    db: Database,
    templates: Sequence[Template],
    task_format: str,
    output_path: Path,
    sample_size: int | None,
    seed: int,
) -> TaskExportResult:
    """Write one task for each wording or, with `sample_size`, for each of that many sampled questions."""
    validate_suffix(output_path, TASK_FORMATS[task_format])
    records = _sample_question_records(db, sample_size, seed) if sample_size else _list_wording_records(db, templates)
    if not records:
        raise KvqaError("the dataset has no questions to paraphrase")
    companion_files = {"guidelines.html": (ANNOTATION_DIRECTORY / "paraphrase.html").read_bytes()}
    if task_format == "csv":
        content = encode_csv([*records[0], "paraphrase"], ([*record.values(), ""] for record in records))
    else:
        content = _encode_label_studio_tasks(records)
        companion_files["form.xml"] = (ANNOTATION_DIRECTORY / "paraphrase.xml").read_bytes()
    return write_task_files(len(records), output_path, content, companion_files)


def _list_wording_records(db: Database, templates: Sequence[Template]) -> list[dict[str, str]]:
    return [
        {
            "wording_id": task.wording_id,
            "text": task.text,
            "example": task.example_question,
            "value": task.example_value,
            "questions": str(task.question_count),
        }
        for task in list_wording_tasks(db, templates)
    ]


def _sample_question_records(db: Database, sample_size: int, seed: int) -> list[dict[str, str]]:
    """Sample round-robin from the wordings, because the first paraphrase of a wording is the most useful one."""
    rows = db.fetch_all(
        """WITH distinct_questions AS (
               SELECT min(question_id) AS question_id, min(wording_id) AS wording_id, question,
                      seeded_hash($seed, question) AS random_key
               FROM questions GROUP BY question)
           SELECT question_id, wording_id, question FROM distinct_questions
           ORDER BY row_number() OVER (PARTITION BY wording_id ORDER BY random_key), random_key LIMIT $sample_size""",
        seed=seed,
        sample_size=sample_size,
    )
    return [dict(zip(("question_id", "wording_id", "text"), row, strict=True)) for row in rows]


def _encode_label_studio_tasks(records: Sequence[dict[str, str]]) -> bytes:
    tasks = []
    for record in records:
        hint = f"For example: {record['example']}" if record.get("value") else ""
        tasks.append({"data": record | {"hint": hint}})
    return msgspec.json.format(msgspec.json.encode(tasks))
