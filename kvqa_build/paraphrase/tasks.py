"""List the wordings that annotators are asked to paraphrase."""

from collections.abc import Sequence
from dataclasses import dataclass

from kvqa_build.domain.templates import Template
from kvqa_build.engine.database import Database
from kvqa_build.paraphrase.text import extract_slot_value, format_wording


@dataclass(frozen=True)
class WordingTask:
    wording_id: str
    text: str
    example_question: str  # the shortest question with this wording
    example_value: str  # the text in the slot of `example_question`
    question_count: int  # excludes the questions that use a paraphrase of the wording


def list_wording_tasks(db: Database, templates: Sequence[Template]) -> list[WordingTask]:
    """Return one task for each wording, the most used first.

    Unused wordings are included, because they may be used after the next crawl.
    """
    rows = db.fetch_all(
        """SELECT wording_id, arg_min(question, (length(question), question_id)), count(*)
           FROM questions GROUP BY wording_id"""
    )
    usage_by_wording = {wording_id: (example, question_count) for wording_id, example, question_count in rows}
    tasks = []
    for template in templates:
        for text, wording in zip(template.wordings, template.parse_wordings(), strict=True):
            example, question_count = usage_by_wording.get(wording.id, ("", 0))
            tasks.append(
                WordingTask(
                    wording_id=wording.id,
                    text=format_wording(text),
                    example_question=example,
                    example_value=extract_slot_value(wording, example),
                    question_count=question_count,
                )
            )
    return sorted(tasks, key=lambda task: -task.question_count)
