"""Convert the cells of a catalogue to claims."""

from kvqa_build.crawl.sources.base import SourceContext
from kvqa_build.crawl.sources.catalogue.tables import CELL_VALUES
from kvqa_build.domain.schema import CatalogueMapping
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.inputs.tables import TextTable


def split_cells(workspace: Workspace, mapping: CatalogueMapping, table: TextTable) -> None:
    """Create `CELL_VALUES` from `catalogue_rows`."""
    db = workspace.db
    comma_list_indices = table.find_column_indices(mapping.comma_lists)
    db.load_records(
        "mapped_columns",
        (
            (relation, index + 1, table.column_keys[index], index in comma_list_indices)
            for relation, column_names in mapping.relations.items()
            for index in table.find_column_indices(column_names)
        ),
        relation="VARCHAR",
        column_number="INTEGER",
        column_key="VARCHAR",
        is_comma_list="BOOLEAN",
    )
    db.create_table_as(
        CELL_VALUES,
        r"""WITH nonempty_cells AS (
                SELECT row_index, relation, column_key, datatype, unit, is_comma_list, is_person,
                       trim(cells[column_number]) AS raw_cell,
                       if(is_comma_list AND is_person, remove_credit_notes(raw_cell), raw_cell) AS cell
                FROM catalogue_rows, mapped_columns JOIN domain_relations USING (relation) WHERE raw_cell <> ''),
            split_cells AS (
                SELECT *, CASE
                    WHEN is_python_list(cell) THEN coalesce(try_cast(cell AS VARCHAR[]), [cell])
                    WHEN regexp_matches(cell, '[|\n]') THEN regexp_extract_all(cell, '[^|\n]+')
                    WHEN NOT is_comma_list OR get_name_reject_reason(cell) IS NOT NULL THEN [cell]
                    WHEN contains(cell, ';') THEN split(cell, ';')
                    WHEN NOT is_person THEN split_names(cell, '[,/]')
                    WHEN NOT is_unreliable_split(split_people(cell)) THEN split_people(cell) END AS items
                FROM nonempty_cells)
            SELECT row_index, relation, column_key, datatype, is_comma_list, is_person, len(items) AS cell_value_count,
                   normalize_whitespace(item) AS text, is_placeholder(text) AS is_placeholder,
                   parse_value(text, datatype, unit) AS value
            FROM (SELECT *, unnest(coalesce(items, [cell])) AS item FROM split_cells) WHERE text IS NOT NULL""",
    )
    _extract_values_from_names(db, mapping)
    # A placeholder that is alone in its cell is ignored. Next to a name, it shows that the list is incomplete.
    workspace.reject_rows_in_bulk(
        """SELECT 'placeholder for a missing value', relation, text
           FROM cell_values WHERE is_placeholder AND cell_value_count = 1"""
    )
    db.execute("DELETE FROM cell_values WHERE is_placeholder AND cell_value_count = 1")
    workspace.reject_rows_in_bulk(
        """SELECT 'day and month, whose order is unclear (the year is kept)', relation, text
           FROM cell_values WHERE datatype = 'date' AND is_ambiguous_date(text)"""
    )


def add_cell_claims(context: SourceContext) -> None:
    context.add_claims(
        """SELECT entity_id AS subject_id, relation, coalesce(value, text) AS value, record_id,
                  column_key || '/' || entity_id AS source_ref,
                  CASE WHEN cell_values.value IS NULL AND NOT is_placeholder THEN 'value is not a clear ' || datatype
                       WHEN cell_value_count IS NULL THEN 'names that cannot be told apart; separate them with |'
                       ELSE get_name_reject_reason(text) END AS reject_reason
           FROM cell_values JOIN identified_rows USING (row_index)"""
    )
    # A value that may be several names remains a fact, unchanged, but a gap prevents questions about it.
    context.add_claims(
        """SELECT entity_id AS subject_id, relation, text AS value, record_id,
                  'no question: the value may be several names; separate them with |' AS reject_reason
           FROM cell_values JOIN identified_rows USING (row_index)
           WHERE is_person AND NOT is_comma_list AND cell_value_count = 1
             AND may_be_multiple_names(text) AND NOT is_collective_name(text)"""
    )


def _extract_values_from_names(db: Database, mapping: CatalogueMapping) -> None:
    """Move values out of labels, such as the year in "Toy Story (1995)". A column for the relation takes precedence."""
    for relation, pattern in mapping.in_name.items():
        db.execute(
            """INSERT INTO cell_values BY NAME
               SELECT row_index, relation, 'name' AS column_key, datatype, 1 AS cell_value_count,
                      false AS is_placeholder, regexp_extract(label, $pattern, 1) AS text,
                      parse_value(text, datatype, unit) AS value
               FROM catalogue_rows, domain_relations
               WHERE relation = $relation AND regexp_matches(label, $pattern) AND row_index NOT IN (
                   SELECT row_index FROM cell_values WHERE relation = $relation AND NOT is_placeholder)""",
            relation=relation,
            pattern=pattern,
        )
        db.execute(
            """UPDATE catalogue_rows
               SET label = coalesce(normalize_whitespace(regexp_replace(label, $pattern, '')), label)
               WHERE regexp_matches(label, $pattern)""",
            pattern=pattern,
        )
