"""The `prior` model uses only the question's text. It is a lower bound for any model that also uses the image."""

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName


def predict_most_frequent_answers(db: Database, *, output_table: TableName) -> None:
    """Create `output_table(question_id, answer)`.

    The answer is the most frequent one for the same text in training or, for an unseen text, for the same wording.
    """
    db.create_table_as("training_answers", "SELECT question, wording_id, unnest(answers) AS answer FROM train")
    db.create_table_as("answers_by_text", _build_most_frequent_answer_query("question"))
    db.create_table_as("answers_by_wording", _build_most_frequent_answer_query("wording_id"))
    db.create_table_as(
        output_table,
        """SELECT question_id, coalesce(answers_by_text.answer, answers_by_wording.answer) AS answer
           FROM rule_inputs JOIN matched_wordings USING (question)
           LEFT JOIN answers_by_text USING (question) LEFT JOIN answers_by_wording USING (wording_id)""",
    )


def _build_most_frequent_answer_query(key_column: str) -> str:
    return f"""SELECT {key_column}, answer FROM training_answers GROUP BY {key_column}, answer
               QUALIFY row_number() OVER (PARTITION BY {key_column} ORDER BY count(*) DESC, answer) = 1"""
