"""The questions stage. `docs/questions.md` describes its rules, and `tables.py` the tables that its steps share."""

from collections.abc import Callable
from typing import Protocol

from kvqa_build.annotations.log import Annotations
from kvqa_build.domain.schema import Domain
from kvqa_build.domain.templates import Template
from kvqa_build.engine.database import Database
from kvqa_build.engine.stage import Stage, StageContext
from kvqa_build.engine.workspace import Workspace
from kvqa_build.questions import tables
from kvqa_build.questions.answers import find_answers
from kvqa_build.questions.apply_annotations import apply_paraphrases, remove_rejected_questions
from kvqa_build.questions.candidates import find_valid_questions
from kvqa_build.questions.definitions import load_definitions
from kvqa_build.questions.output import collect_evidence, combine_questions, create_question_rows_view
from kvqa_build.questions.pairs import generate_paired_questions
from kvqa_build.questions.quota import create_open_candidates, fill_quotas
from kvqa_build.questions.settings import QuestionSettings
from kvqa_build.questions.summary import summarize_questions
from kvqa_build.storage.schemas import ASSIGNMENT, IMAGES, KB_TABLES, QUESTIONS, REJECTED_QUESTIONS


class QuestionsContext(StageContext, Protocol):
    @property
    def domain(self) -> Domain: ...

    @property
    def templates(self) -> tuple[Template, ...]: ...

    @property
    def annotations(self) -> Annotations: ...


class QuestionsStage(Stage[QuestionSettings, QuestionsContext]):
    name = "questions"
    command = "questions"
    settings_type = QuestionSettings
    input_tables = (*KB_TABLES, IMAGES, ASSIGNMENT)
    output_tables = (QUESTIONS, REJECTED_QUESTIONS)

    def run(self, workspace: Workspace) -> dict[str, int]:
        db, settings, context = workspace.db, self.settings, self.context
        steps: list[Callable[[], None]] = [
            lambda: load_definitions(db, context.domain, context.templates, settings.seed),
            lambda: find_answers(db, context.domain, settings.seed),
            lambda: _validate_candidates(workspace, settings),
            lambda: create_open_candidates(workspace, settings),
            lambda: generate_paired_questions(workspace, settings),
            lambda: fill_quotas(workspace, settings),
            lambda: _assemble_question_rows(db),
            lambda: _write_questions(workspace, settings, context.annotations),
        ]
        for step in workspace.progress.track_items("Generating questions", steps):
            step()
        return summarize_questions(workspace, settings)

    def get_definition(self) -> object:
        return self.context.domain, self.context.templates

    def get_annotations(self) -> object:
        return self.context.annotations.question_changes


def _validate_candidates(workspace: Workspace, settings: QuestionSettings) -> None:
    find_valid_questions(workspace, settings)
    workspace.db.drop_tables(tables.PATH_ENTITIES)


def _assemble_question_rows(db: Database) -> None:
    """Create `QUESTION_ROWS`. The large tables are dropped as early as possible, to limit peak memory."""
    combine_questions(db)
    db.drop_tables(
        tables.PAIRED_QUESTIONS,
        tables.OPEN_QUESTIONS,
        tables.OPEN_CANDIDATES,
        tables.ANSWER_KEYS,
        tables.VALID_QUESTIONS,
        tables.SELECTED_QUESTIONS,
        tables.COMPLETE_RELATIONS,
        tables.IMAGE_CAPACITY,
    )
    collect_evidence(db)
    db.drop_tables(tables.PATH_FACTS, tables.ENTITY_NAMES)
    create_question_rows_view(db)


def _write_questions(workspace: Workspace, settings: QuestionSettings, annotations: Annotations) -> None:
    """Apply `annotations`, write the output tables, and create `OUTPUT_QUESTIONS`."""
    db, rejected_ids = workspace.db, annotations.rejected_ids
    db.create_empty_table("struck", REJECTED_QUESTIONS.columns)
    if annotations.paraphrases or rejected_ids.question_ids or rejected_ids.image_ids:
        db.create_table_as(tables.ANNOTATED_QUESTIONS, "FROM question_rows")
        remove_rejected_questions(workspace, rejected_ids)
        apply_paraphrases(workspace, settings, annotations)
        questions_query = "FROM annotated_questions"
    else:  # Writing directly from the view avoids holding all the rows in memory.
        questions_query = "FROM question_rows"
    workspace.write_table(REJECTED_QUESTIONS, "FROM struck")
    workspace.write_table(QUESTIONS, questions_query)
    db.create_parquet_view(tables.OUTPUT_QUESTIONS, workspace.directory.resolve_path(QUESTIONS.path))
