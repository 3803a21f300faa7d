"""The wordings of the question templates as a table."""

from collections.abc import Sequence
from dataclasses import astuple

from kvqa_build.domain.schema import Domain
from kvqa_build.domain.templates import Template
from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName

WORDING_COLUMNS = dict.fromkeys(("wording_id", "before", "slot_format", "after"), "VARCHAR")  # the fields of `Wording`


def load_wordings(db: Database, domain: Domain, templates: Sequence[Template], *, output_table: TableName) -> None:
    """Create `output_table(template_index, program_json, wording_id, before, slot_format, after)`."""
    records = (
        (template_index, template.build_program(domain).to_json(), *astuple(wording))
        for template_index, template in enumerate(templates)
        for wording in template.parse_wordings()
    )
    db.load_records(output_table, records, template_index="INTEGER", program_json="VARCHAR", **WORDING_COLUMNS)
