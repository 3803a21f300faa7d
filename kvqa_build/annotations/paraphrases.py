"""Accepted paraphrases as wordings, and the values for their slots."""

from collections.abc import Sequence
from dataclasses import astuple

from kvqa_build.annotations.log import Paraphrase
from kvqa_build.domain.templates import Wording
from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.knowledge.wordings import WORDING_COLUMNS


def convert_to_wording(paraphrase: Paraphrase) -> Wording:
    """The wording gets the id that it would have if the template listed it."""
    template_id = paraphrase.wording_id.rpartition(":")[0]
    return Wording.from_text(template_id, paraphrase.text)


def load_paraphrases(db: Database, paraphrases: Sequence[Paraphrase], *, output_table: TableName) -> None:
    """Create `output_table(source_id, wording_id, before, slot_format, after)`.

    `source_id` is the id of the template wording that the paraphrase can replace.
    """
    records = ((paraphrase.wording_id, *astuple(convert_to_wording(paraphrase))) for paraphrase in paraphrases)
    db.load_records(output_table, records, source_id="VARCHAR", **WORDING_COLUMNS)


def create_slot_values_view(db: Database, *, questions_table: TableName, output_view: TableName) -> None:
    """Create `output_view` with the columns of `questions_table`, and `name`, `demonym` and `takes_the`.

    These three describe the slot value, as `SLOT_FORMATS` expects. `load_countries` must have run.
    """
    db.create_view(
        output_view,
        f"""SELECT named_questions.* EXCLUDE (country_key), demonym, takes_the
            FROM (SELECT source_questions.*, if(kind = 'compare', value, coalesce(short_name, value)) AS name,
                         if(kind = 'compare' OR value IS NULL, NULL, normalize_name(name)) AS country_key
                  FROM {questions_table} source_questions
                  LEFT JOIN entities ON entity_id = if(value IS NULL, NULL, program ->> 'entity')) named_questions
            LEFT JOIN countries ON countries.key = country_key""",
    )
