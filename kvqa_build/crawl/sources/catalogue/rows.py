"""Load the rows of a catalogue, and give each one an entity id."""

import html
import re
from collections.abc import Iterator, Sequence

from kvqa_build.crawl.sources.base import SourceContext
from kvqa_build.crawl.sources.catalogue.tables import CATALOGUE_ROWS, IDENTIFIED_ROWS
from kvqa_build.domain.schema import CatalogueMapping
from kvqa_build.engine.workspace import Workspace
from kvqa_build.inputs.identifiers import parse_ids
from kvqa_build.inputs.records import LIST_SEPARATOR
from kvqa_build.inputs.tables import TextTable

# Tables that were scraped from the web contain these. In a semicolon-delimited file, "&amp;" may lack its semicolon.
_HTML_ENTITY = re.compile(r"&(?:#?\w+;|amp\b)")


def find_column_numbers(table: TextTable, column_names: Sequence[str]) -> list[int]:
    """Return the 1-based positions of the named columns, which index the SQL list `cells`."""
    return [index + 1 for index in table.find_column_indices(column_names)]


def load_rows(workspace: Workspace, mapping: CatalogueMapping, table: TextTable) -> None:
    """Create `CATALOGUE_ROWS`."""
    db = workspace.db
    db.load_records(
        "raw_rows",
        _iterate_records(mapping, table),
        row_index="INTEGER",
        cells="VARCHAR[]",
        external_ids="VARCHAR[]",
        invalid_ids="VARCHAR[][]",
    )
    db.create_table_as(
        CATALOGUE_ROWS,
        """SELECT *,
                  list_any_value([normalize_whitespace(cell) FOR cell IN list_select(cells, $name_columns)]) AS label,
                  flatten([[normalize_whitespace(alias) FOR alias IN split(cell, $separator)]
                           FOR cell IN list_select(cells, $alias_columns::BIGINT[])]) AS aliases
           FROM raw_rows""",
        name_columns=find_column_numbers(table, mapping.name),
        alias_columns=find_column_numbers(table, mapping.aliases),
        separator=LIST_SEPARATOR,
    )
    db.drop_tables("raw_rows")
    is_unidentifiable = "label IS NULL AND external_ids = []"
    workspace.reject_rows(
        f"SELECT 'anchor has no name', NULL, array_to_string(cells, ', ') FROM catalogue_rows WHERE {is_unidentifiable}"
    )
    db.execute(f"DELETE FROM catalogue_rows WHERE {is_unidentifiable}")
    workspace.reject_rows(
        """SELECT invalid_id[1] || ' (the row is kept)', label, invalid_id[2]
           FROM (SELECT label, unnest(invalid_ids) AS invalid_id FROM catalogue_rows)"""
    )


def assign_entity_ids(context: SourceContext, mapping: CatalogueMapping) -> None:
    """Create `IDENTIFIED_ROWS`. Rows with the same id are one anchor, but are rejected if their names conflict."""
    workspace, db = context.workspace, context.db
    _reject_totals_row(workspace)
    _generate_missing_ids(context, mapping)
    db.create_table_as(
        IDENTIFIED_ROWS,
        """SELECT row_index, label, aliases, external_ids, NULL::VARCHAR AS record_id,
                  coalesce(external_ids[1], generated_id) AS entity_id
           FROM catalogue_rows LEFT JOIN generated_ids USING (row_index)""",
    )
    db.create_table_as("duplicate_ids", "SELECT entity_id FROM identified_rows GROUP BY entity_id HAVING count(*) > 1")
    # "Dune" and "Dune: Deluxe Edition" may share an id, but "Dune" and "Dune Messiah" may not.
    db.create_table_as(
        "conflicting_ids",
        """SELECT entity_id FROM identified_rows SEMI JOIN duplicate_ids USING (entity_id) GROUP BY entity_id
           HAVING count(DISTINCT normalize_name_compact(regexp_replace(label, ': .*| [(].*', ''))) > 1""",
    )
    workspace.reject_rows(
        """SELECT 'one id with several names', entity_id, label
           FROM identified_rows SEMI JOIN conflicting_ids USING (entity_id)"""
    )
    db.execute(
        """DELETE FROM identified_rows WHERE entity_id IN (FROM conflicting_ids);
           UPDATE identified_rows SET record_id = row_index WHERE entity_id IN (FROM duplicate_ids)"""
    )


def _iterate_records(mapping: CatalogueMapping, table: TextTable) -> Iterator[tuple[object, ...]]:
    id_columns = [
        (scheme, index) for scheme, names in mapping.ids.items() for index in table.find_column_indices(names)
    ]
    for row_index, (_, cells) in enumerate(table.rows):
        if "&" in "".join(cells):
            cells = [_HTML_ENTITY.sub(_decode_html_entity, cell) for cell in cells]
        raw_ids = [(scheme, cells[index]) for scheme, index in id_columns if cells[index].strip()]
        yield row_index, cells, *parse_ids(raw_ids)


def _decode_html_entity(match: re.Match[str]) -> str:
    """Decode only a complete entity. `html.unescape` alone would also decode the prefix "&not" of "&notes;"."""
    decoded_text = html.unescape(match[0])
    return decoded_text if len(decoded_text) == 1 else match[0]


def _reject_totals_row(workspace: Workspace) -> None:
    """Remove a last row that has a name such as "Total", no id and no entity values."""
    is_totals_row = """row_index = (SELECT max(row_index) FROM catalogue_rows) AND external_ids = []
        AND regexp_full_match(label, '(?i)((grand )?totals?|sum):?')
        AND row_index NOT IN (SELECT row_index FROM cell_values WHERE datatype = 'entity' AND NOT is_placeholder)"""
    workspace.reject_rows(f"SELECT 'row of totals', label, NULL FROM catalogue_rows WHERE {is_totals_row}")
    workspace.db.execute(f"DELETE FROM catalogue_rows WHERE {is_totals_row}")


def _generate_missing_ids(context: SourceContext, mapping: CatalogueMapping) -> None:
    """Create table `generated_ids(row_index, generated_id)` for the rows without an external id.

    The id is a hash of the name and the identifying facts (`identified_by`). Rows that share those and differ in only
    one relation are one entity, listed once per genre or product. Other rows with the same name are namesakes, so all
    their facts enter the hash. Changing the hash input changes the ids in existing datasets.
    """
    db = context.db
    if not db.fetch_scalar("SELECT count(*) FROM catalogue_rows WHERE external_ids = []"):
        db.create_empty_table("generated_ids", {"row_index": "INTEGER", "generated_id": "VARCHAR"})
        return
    db.create_table_as(
        "row_facts",
        """SELECT row_index, relation, join_sorted_set(list(normalize_name(value))) AS joined_values FROM cell_values
           WHERE row_index IN (SELECT row_index FROM catalogue_rows WHERE external_ids = []) AND value IS NOT NULL
           GROUP BY row_index, relation""",
    )
    db.create_table_as(
        "row_identities",
        """SELECT row_index, identifying_facts, concat(lower(label), '|', identifying_facts) AS identity_key
           FROM catalogue_rows LEFT JOIN (
               SELECT row_index, join_sorted_set(flatten(list(split(joined_values, '|')))) AS identifying_facts
               FROM row_facts WHERE list_contains($identified_by::VARCHAR[], relation) GROUP BY row_index)
               USING (row_index)
           WHERE external_ids = []""",
        identified_by=list(mapping.identified_by),
    )
    # A name alone must not merge the rows of two catalogues, so the hash includes how many earlier ones have used it.
    db.create_table_as(
        "generated_ids",
        """WITH differing_relations AS (
               SELECT identity_key, any_value(identifying_facts) AS identifying_facts
               FROM row_identities JOIN row_facts USING (row_index)
               GROUP BY identity_key, relation HAVING min(joined_values) <> max(joined_values)),
           namesake_keys AS (
               SELECT identity_key FROM differing_relations
               GROUP BY identity_key HAVING count(identifying_facts) < count(*) OR count(*) > 1),
           namesake_facts AS (
               SELECT row_index, join_sorted_set(list(relation || ' ' || joined_values)) AS all_facts FROM row_facts
               WHERE row_index IN (SELECT row_index FROM row_identities SEMI JOIN namesake_keys USING (identity_key))
               GROUP BY row_index)
           SELECT row_index, $anchor_type || ':' || compute_id_hash(
                      concat(identity_key, all_facts, repeat('|', coalesce(earlier_use_count, 0)))) AS generated_id
           FROM row_identities LEFT JOIN namesake_facts USING (row_index)
           LEFT JOIN (SELECT identity_key, count(*) AS earlier_use_count FROM catalogue_name_keys GROUP BY identity_key)
               USING (identity_key)""",
        anchor_type=context.domain.anchor,
    )
    db.execute(
        """INSERT INTO catalogue_name_keys
           SELECT DISTINCT identity_key FROM row_identities WHERE identifying_facts IS NULL"""
    )
