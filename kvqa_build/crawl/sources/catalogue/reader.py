"""The reader of a catalogue, which is a table with one anchor per row and columns that the domain maps."""

from kvqa_build.crawl.sources.base import SourceContext, SourceReader
from kvqa_build.crawl.sources.catalogue.cells import add_cell_claims, split_cells
from kvqa_build.crawl.sources.catalogue.rows import assign_entity_ids, find_column_numbers, load_rows
from kvqa_build.crawl.sources.catalogue.tables import IDENTIFIED_ROWS
from kvqa_build.domain.schema import CatalogueMapping
from kvqa_build.errors import InputError
from kvqa_build.inputs.tables import TextTable, read_table


class CatalogueReader(SourceReader):
    mapping_name = "catalogue"
    empty_selection_reason = "none of its rows has a usable name"

    def __init__(self, context: SourceContext) -> None:
        super().__init__(context)
        workspace, mapping = self.workspace, context.domain.sources.catalogue
        assert mapping
        table = read_table(context.path, mapping.columns, context.settings.columns, mapping.headerless)
        self.renamed_columns = table.renamed_columns
        id_column_count = sum(len(table.find_column_indices(names)) for names in mapping.ids.values())
        self.may_have_duplicates = id_column_count > 1
        names_are_optional = id_column_count > 0 and len(context.settings.sources) > 1  # Another source has them.
        if not (names_are_optional or table.find_column_indices(mapping.name)):
            advice = f"name the column {' or '.join(mapping.name)}, or add --column {mapping.name[0]}=YOURS"
            cause = f"no column contains the name of the {context.domain.anchor}; {advice}"
            raise InputError(context.path, cause, "header")
        workspace.notes.extend(table.notes)
        self._report_unmapped_columns(table, mapping)
        self._image_column_numbers = find_column_numbers(table, mapping.pictures)
        self.db.execute_script(__package__)
        with workspace.progress.open_progress_bar(f"Reading {context.path.name}", 3) as advance:
            load_rows(workspace, mapping, table)
            advance(1)
            split_cells(workspace, mapping, table)
            advance(1)
            assign_entity_ids(context, mapping)
            advance(1)

    def build_selection_query(self) -> str:
        return "SELECT entity_id FROM identified_rows"

    def build_id_query(self) -> str:
        return """WITH row_ids AS (
                      SELECT entity_id, unnest(list_append(external_ids, entity_id)) AS external_id
                      FROM identified_rows)
                  FROM row_ids
                  WHERE entity_id IN (SELECT entity_id FROM row_ids SEMI JOIN requested_ids USING (external_id))"""

    def build_name_query(self) -> str:
        return "SELECT entity_id, unnest(list_append(aliases, label)), true FROM identified_rows"

    def read_anchors(self) -> None:
        db, context = self.db, self.context
        db.create_table_as(IDENTIFIED_ROWS, "FROM identified_rows SEMI JOIN requested_anchors USING (entity_id)")
        context.add_entities("SELECT entity_id, label, aliases, true AS is_anchor, external_ids FROM identified_rows")
        if duplicate_count := db.fetch_scalar("SELECT count(*) - count(DISTINCT entity_id) FROM identified_rows"):
            self.workspace.notes.append(
                f"{duplicate_count:,} rows repeat an anchor of another row, and were merged with it."
            )
        add_cell_claims(context)
        if self._image_column_numbers:
            self._add_image_urls()

    def _report_unmapped_columns(self, table: TextTable, mapping: CatalogueMapping) -> None:
        mapped_indices = table.find_column_indices(mapping.columns)
        unmapped_names = [
            name.strip() for index, name in enumerate(table.header) if name.strip() and index not in mapped_indices
        ]
        if unmapped_names:
            self.workspace.notes.append(f"Columns that the domain does not map: {', '.join(unmapped_names)}.")

    def _add_image_urls(self) -> None:
        # Several image columns are different sizes of the same image, so only the first non-empty one is used.
        self.context.add_image_refs(
            "url",
            """SELECT entity_id, normalize_whitespace(unnest(split(list_any_value(
                          [normalize_whitespace(cell) FOR cell IN list_select(cells, $column_numbers)
                           IF NOT is_placeholder(normalize_whitespace(cell))]), '|')))
               FROM identified_rows JOIN catalogue_rows USING (row_index)""",
            column_numbers=self._image_column_numbers,
        )
