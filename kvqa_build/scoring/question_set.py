"""The questions that predictions are scored against: a split of the dataset, or of one of its releases."""

from dataclasses import dataclass

from kvqa_build.engine.tables import TableName
from kvqa_build.storage.schemas import QUESTIONS, SPLIT_FILES


@dataclass(frozen=True)
class QuestionSet:
    split: str
    questions_table: TableName  # the questions to score
    valid_ids_table: TableName  # has every `question_id` that a prediction may have, including those of other splits
    release: str | None = None  # the path of the release key, relative to the dataset directory
    id_mapping_table: TableName | None = None  # maps the dataset's `question_id` to the release's `number`

    @classmethod
    def from_split(cls, split: str) -> "QuestionSet":
        return cls(split, questions_table=SPLIT_FILES[split].name, valid_ids_table=QUESTIONS.name)
