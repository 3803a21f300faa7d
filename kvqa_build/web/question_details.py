"""Read questions together with their supporting facts and their images."""

from collections.abc import Sequence
from typing import Any

from kvqa_build.engine.database import Database
from kvqa_build.web.images import ImageBrowser
from kvqa_build.web.tables import DISPLAYED_QUESTIONS

# A row of `DISPLAYED_QUESTIONS`, with `facts` and `image` instead of `fact_ids` and `search_text`.
QuestionDetails = dict[str, Any]


class QuestionDetailsReader:
    def __init__(self, db: Database, image_browser: ImageBrowser) -> None:
        """Create `DISPLAYED_QUESTIONS`, and define the macro `normalize_search_text`."""
        self._db = db
        self._image_browser = image_browser
        db.execute_script(__package__)
        db.create_table_as(
            DISPLAYED_QUESTIONS,
            """SELECT row_number() OVER () AS question_index, *,
                      normalize_search_text(concat_ws(' ', anchor_label, array_to_string(answers, ' '), question))
                          AS search_text
               FROM (SELECT question_id, anchor_id, image_id, question, answers, split, kind, relation, template_id,
                            wording_id, paraphrased, fact_ids, coalesce(label, anchor_id) AS anchor_label,
                            description AS anchor_description
                     FROM snapshot_questions LEFT JOIN entities ON entity_id = anchor_id
                     ORDER BY anchor_label, anchor_id, image_id, question_id, split)""",
        )
        db.create_table_as(
            "displayed_facts",
            """SELECT fact_id, coalesce(label, subject_id) AS subject_label, relation, value, unit, current, sources
               FROM snapshot_facts LEFT JOIN entities ON entity_id = subject_id
               WHERE fact_id IN (SELECT unnest(fact_ids) FROM displayed_questions)""",
        )
        db.execute("CREATE INDEX displayed_questions_by_index ON displayed_questions (question_index)")
        db.execute("CREATE INDEX displayed_facts_by_id ON displayed_facts (fact_id)")

    def find_question_index(self, question_id: str) -> int | None:
        question_index: int | None = self._db.fetch_scalar(
            "SELECT min(question_index) FROM displayed_questions WHERE question_id = $question_id",
            question_id=question_id,
        )
        return question_index

    def read_question(self, question_index: int) -> QuestionDetails:
        return self.read_questions([question_index])[0]

    def read_questions(self, question_indices: Sequence[int]) -> list[QuestionDetails]:
        """Return the questions in ascending order of index."""
        rows = self._db.fetch_all(
            """SELECT displayed_questions FROM displayed_questions
               WHERE question_index IN $question_indices ORDER BY question_index""",
            question_indices=question_indices,
        )
        questions: list[QuestionDetails] = [question for (question,) in rows]
        facts_by_id = dict(
            self._db.fetch_all(
                "SELECT fact_id, displayed_facts FROM displayed_facts WHERE fact_id IN $fact_ids",
                fact_ids=[fact_id for question in questions for fact_id in question["fact_ids"] or ()],
            )
        )
        images_by_id = self._image_browser.read_details(question["image_id"] for question in questions)
        for question in questions:
            del question["search_text"]
            facts = [facts_by_id[fact_id] for fact_id in question.pop("fact_ids") or () if fact_id in facts_by_id]
            # The anchor's own facts come first, as in the question's path.
            question["facts"] = sorted(facts, key=lambda fact: fact["subject_label"] != question["anchor_label"])
            question["image"] = images_by_id.get(question["image_id"])
        return questions
