"""Export the review sample as a spreadsheet and read the verdicts back, for reviewers without the web interface."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kvqa_build.annotations.log import VERDICT_LABELS, VERDICT_LOG, Verdict, VerdictLabel, create_pseudonym
from kvqa_build.domain.builtin import ANNOTATION_DIRECTORY
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError, KvqaError, format_suggestion
from kvqa_build.inputs.csv_writer import TaskExportResult, encode_csv, validate_suffix, write_task_files
from kvqa_build.inputs.tables import read_table, validate_renames_known, validate_renames_used
from kvqa_build.review.sample import (
    create_review_sample,
    create_reviewable_facts_view,
    create_reviewable_questions_view,
)
from kvqa_build.review.verdicts import ReviewedQuestion, build_question_verdict
from kvqa_build.storage.schemas import ENTITIES, FACTS, IMAGES, KINDS, QUESTIONS, REJECTED_QUESTIONS, WITHDRAWN_FACTS

REVIEW_INPUT_TABLES = (ENTITIES, FACTS, WITHDRAWN_FACTS, IMAGES, QUESTIONS, REJECTED_QUESTIONS)
_HEADER = ("verdict", "fact_id", "anchor", "question", "answers", "facts", "picture", "kind", "question_id", "sample")
_LABELS_BY_SYNONYM: dict[str, VerdictLabel] = {
    **{label: label for label in VERDICT_LABELS},
    **dict.fromkeys(("ok", "right", "accept", "accepted", "keep"), "correct"),
    **dict.fromkeys(("incorrect", "reject", "rejected", "drop"), "wrong"),
    "wrong image": "wrong picture",
}
_MAX_QUOTED_VERDICT_LENGTH = 40


@dataclass(frozen=True)
class VerdictSummary:
    verdicts: dict[str, int]  # the number of new verdicts with each label
    known: int  # the number of verdicts that were already in the log
    notes: list[str]


class _VerdictRow(NamedTuple):
    """The field names are the column names. An absent column gives the empty string."""

    verdict: str
    reviewer: str
    question_id: str
    fact_id: str
    image_id: str
    kind: str
    sample: str  # the rank in the review sample


_LocatedRow = tuple[str, _VerdictRow]  # the location in the file, and the row


def export_review_sample(workspace: Workspace, output_path: Path, sample_size: int) -> TaskExportResult:
    """Write the first `sample_size` questions of the sample that the web interface also uses."""
    db = workspace.db
    validate_suffix(output_path, ".csv")
    _create_reviewable_views(db)
    create_review_sample(db, sample_size, output_table="review_sample")
    rows = db.fetch_all(
        """WITH supporting_fact_ids AS (
               SELECT question_id, unnest(fact_ids) AS fact_id
               FROM review_sample JOIN reviewable_questions USING (question_id)),
           fact_descriptions AS (
               SELECT question_id, string_agg(format('{}: {} | {} | {}', fact_id, label, relation, value), chr(10)
                                              ORDER BY fact_id) AS facts
               FROM supporting_fact_ids JOIN reviewable_facts USING (fact_id) JOIN entities ON entity_id = subject_id
               GROUP BY question_id)
           SELECT NULL, NULL, label, question, array_to_string(answers, '; '), facts, path, kind, question_id,
                  sample_rank::VARCHAR
           FROM review_sample JOIN reviewable_questions USING (question_id) JOIN entities ON entity_id = anchor_id
           LEFT JOIN fact_descriptions USING (question_id) LEFT JOIN images USING (image_id, anchor_id)
           ORDER BY sample_rank"""
    )
    guidelines = (ANNOTATION_DIRECTORY / "review.html").read_bytes()
    return write_task_files(len(rows), output_path, encode_csv(_HEADER, rows), {"guidelines.html": guidelines})


def read_verdict_file(
    workspace: Workspace, path: Path, columns: Mapping[str, str], reviewer: str | None, *, is_random: bool
) -> tuple[VerdictSummary, list[Verdict]]:
    """Return a summary and the new verdicts, which the caller must save. Raise if any row is invalid."""
    logged_verdicts = {verdict.key: verdict for verdict in VERDICT_LOG.read_records(workspace.directory.root)}
    all_rows = list(_read_rows(path, columns))
    filled_rows = [(location, row) for location, row in all_rows if row.verdict]
    if not filled_rows:
        raise InputError(path, "contains no verdicts; fill in the column `verdict`")
    questions, unknown_id_locations = _resolve_subject_ids(workspace.db, filled_rows)
    if len(unknown_id_locations) == len(filled_rows):
        raise InputError(path, "no verdict refers to an id in this dataset", unknown_id_locations[0])

    # A reviewer who marks only the errors leaves empty rows between them. Such verdicts are not a random sample.
    has_skipped_rows = any(not row.verdict for _, row in all_rows[: all_rows.index(filled_rows[-1])])
    has_only_rejections = has_skipped_rows and all(row.verdict != "correct" for _, row in filled_rows)
    verdicts: dict[object, Verdict] = {}
    for location, row in filled_rows:
        is_sampled = bool(row.sample or is_random) and not has_only_rejections
        try:
            verdict = _build_verdict(row, row.reviewer or reviewer, questions, logged_verdicts, is_sampled=is_sampled)
        except KvqaError as error:
            raise InputError(path, str(error), location) from None
        if verdicts.setdefault(verdict.key, verdict) != verdict:
            cause = f"an earlier row has a different verdict from the same reviewer on {verdict.subject_id}"
            raise InputError(path, cause, location)

    new_verdicts = [verdict for key, verdict in verdicts.items() if logged_verdicts.get(key) != verdict]
    summary = VerdictSummary(
        verdicts=dict(Counter(verdict.verdict for verdict in new_verdicts)),
        known=len(verdicts) - len(new_verdicts),
        notes=_build_notes(
            verdicts.values(), logged_verdicts, unknown_id_locations, has_only_rejections=has_only_rejections
        ),
    )
    return summary, new_verdicts


def _create_reviewable_views(db: Database) -> None:
    create_reviewable_questions_view(db, output_view="reviewable_questions")
    create_reviewable_facts_view(db, output_view="reviewable_facts")


def _read_rows(path: Path, columns: Mapping[str, str]) -> Iterator[_LocatedRow]:
    """In each row, `verdict` is one of `VERDICT_LABELS` or empty."""
    column_names = _VerdictRow._fields
    validate_renames_known(columns, column_names)
    table = read_table(path, column_names, columns)
    validate_renames_used(columns, table.renamed_columns)
    column_indices = {name: index for name in column_names for index in table.find_column_indices([name])}
    if "verdict" not in column_indices or column_indices.keys().isdisjoint(("question_id", "fact_id", "image_id")):
        cause = "must have the columns `verdict` and `question_id`; if they have other names, pass --column"
        raise InputError(path, cause, "header")
    for location, cells in table.rows:
        values = (cells[column_indices[name]].strip() if name in column_indices else "" for name in column_names)
        row = _VerdictRow(*values)
        raw_label = " ".join(row.verdict.casefold().replace("_", " ").split())
        if raw_label and raw_label not in _LABELS_BY_SYNONYM:
            raise InputError(path, _describe_invalid_label(raw_label), location)
        yield location, row._replace(verdict=_LABELS_BY_SYNONYM.get(raw_label, ""))


def _describe_invalid_label(raw_label: str) -> str:
    cause = f"{raw_label[:_MAX_QUOTED_VERDICT_LENGTH]!r} is not a valid verdict"
    if raw_label in ("y", "n", "yes", "no"):
        cause += ", because it could be the answer to the question"
    return f"{cause}; {format_suggestion(raw_label, VERDICT_LABELS)}"


def _resolve_subject_ids(db: Database, rows: Sequence[_LocatedRow]) -> tuple[dict[str, ReviewedQuestion], list[str]]:
    """Return the questions that `rows` refer to, by id, and the locations of the rows with an unknown id."""
    _create_reviewable_views(db)
    subjects = [(location, row.question_id or row.fact_id or row.image_id) for location, row in rows]
    db.load_records("verdict_subjects", subjects, location="VARCHAR", id="VARCHAR")
    question_rows = db.fetch_all(
        """SELECT question_id, kind, image_id, wording_id, coalesce(fact_ids, [])
           FROM reviewable_questions SEMI JOIN verdict_subjects ON question_id = id"""
    )
    questions = {question.question_id: question for question in map(ReviewedQuestion._make, question_rows)}
    fact_and_image_rows = db.fetch_all(
        """SELECT id FROM verdict_subjects
           WHERE id IN (SELECT fact_id FROM reviewable_facts UNION ALL SELECT image_id FROM images)"""
    )
    known_ids = {*questions, *(subject_id for (subject_id,) in fact_and_image_rows)}
    return questions, [location for location, subject_id in subjects if subject_id and subject_id not in known_ids]


def _build_verdict(
    row: _VerdictRow,
    reviewer_name: str | None,
    questions: Mapping[str, ReviewedQuestion],
    logged_verdicts: Mapping[object, Verdict],
    *,
    is_sampled: bool,
) -> Verdict:
    if not (reviewer_name and reviewer_name.strip()):
        raise KvqaError("the verdict has no reviewer; pass --reviewer, or fill in a column `reviewer`")
    pseudonym = create_pseudonym(reviewer_name)
    label = _LABELS_BY_SYNONYM[row.verdict]
    if not row.question_id:
        if bool(row.fact_id) == bool(row.image_id):
            raise KvqaError("a verdict requires a question_id, or exactly one of fact_id and image_id")
        return Verdict(pseudonym, label, fact_id=row.fact_id or None, image_id=row.image_id or None)
    if not (question := questions.get(row.question_id)):
        stratum = row.kind if is_sampled and row.kind in KINDS else None
        return Verdict(pseudonym, label, row.question_id, fact_id=row.fact_id or None, stratum=stratum)
    return build_question_verdict(
        question,
        "wrong fact" if label == "wrong" and row.fact_id else label,
        pseudonym=pseudonym,
        fact_id=row.fact_id,
        is_sampled=is_sampled,
        previous_verdict=logged_verdicts.get((pseudonym, row.question_id)),
    )


def _build_notes(
    verdicts: Collection[Verdict],
    logged_verdicts: Mapping[object, Verdict],
    unknown_id_locations: Sequence[str],
    *,
    has_only_rejections: bool,
) -> list[str]:
    notes = []
    replaced_count = sum(logged_verdicts.get(verdict.key, verdict).verdict != verdict.verdict for verdict in verdicts)
    if replaced_count:
        notes.append(f"{replaced_count:,} verdicts replace different, earlier verdicts from the same reviewer.")
    if has_only_rejections:
        notes.append(
            "Only wrong questions are marked, so the audit's statistics exclude these verdicts. "
            "To include them, give the other questions the verdict `correct`."
        )
    elif unsampled_count := sum(bool(verdict.question_id and not verdict.stratum) for verdict in verdicts):
        notes.append(
            f"{unsampled_count:,} verdicts are not part of the review sample, so the audit's statistics exclude them. "
            "If the questions were sampled at random, pass --random to include them."
        )
    if unknown_id_locations:
        notes.append(
            f"{len(unknown_id_locations):,} rows have an id that is not in the dataset, the first at "
            f"{unknown_id_locations[0]}. Their verdicts are stored anyway."
        )
    return notes
