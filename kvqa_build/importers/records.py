"""The representation of an imported question that all formats share."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct, structs

ImageDimension = Annotated[int, Meta(ge=0, lt=2**31)]  # in pixels


class ImportedQuestion(NamedTuple):
    question_id: str
    anchor_id: str
    image_id: str | None
    question: str
    answers: Sequence[str]  # one for each annotator; empty in a test file that withholds them
    path: str | None = None
    url: str | None = None
    width: int | None = None
    height: int | None = None
    licence: str | None = None
    credit: str | None = None
    # If the file does not set these three, the import infers them.
    kind: str | None = None
    answer_type: str | None = None
    relation: str | None = None
    template_id: str | None = None
    pair_id: str | None = None


IMPORTED_QUESTION_COLUMNS = {
    **dict.fromkeys(ImportedQuestion._fields, "VARCHAR"),
    "answers": "VARCHAR[]",
    "width": "INTEGER",
    "height": "INTEGER",
}


class KvqaMetadata(Struct):
    """The fields that `export` stores under the key `kvqa`, because the format has no equivalent for them."""

    question_id: Annotated[str, Meta(min_length=1)]
    anchor_id: str | None = None
    image_id: str | None = None
    answers: list[str] = []
    width: ImageDimension | None = None
    height: ImageDimension | None = None
    licence: str | None = None
    credit: str | None = None
    kind: Literal["identify", "attribute", "multi_hop", "count", "yes_no", "compare"] | None = None
    answer_type: str | None = None
    relation: str | None = None
    template_id: str | None = None
    pair_id: str | None = None


def apply_metadata(question: ImportedQuestion, metadata: KvqaMetadata | None) -> ImportedQuestion:
    """Return `question` with the fields of `metadata`. Answers that were edited after the export are kept."""
    if not metadata:
        return question
    has_edited_answers = not set(question.answers) <= set(metadata.answers)
    fields: dict[str, Any] = structs.asdict(metadata)
    fields["anchor_id"] = metadata.anchor_id or question.anchor_id
    fields["answers"] = question.answers if has_edited_answers else metadata.answers
    return question._replace(**fields)
