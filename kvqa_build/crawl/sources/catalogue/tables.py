"""The tables of one catalogue, in that source's schema."""

from kvqa_build.engine.tables import SharedTable

# From `load_rows`: the rows that have a name or an id. Each item of `invalid_ids` is [reject reason, text].
CATALOGUE_ROWS = SharedTable(
    "catalogue_rows", ("row_index", "cells", "external_ids", "invalid_ids", "label", "aliases")
)

# From `split_cells`: one row for each value in a cell that the domain maps to a relation.
CELL_VALUES = SharedTable(
    "cell_values",
    (
        "row_index",
        "relation",
        "column_key",
        "datatype",
        "is_comma_list",
        "is_person",
        "cell_value_count",  # NULL if the cell is a list of people that cannot be split reliably
        "text",
        "is_placeholder",
        "value",  # the parsed `text`, or NULL if it is invalid
    ),
)

# From `assign_entity_ids`: the rows with their entity ids. `record_id` is set where several rows have one id.
IDENTIFIED_ROWS = SharedTable(
    "identified_rows", ("row_index", "label", "aliases", "external_ids", "record_id", "entity_id")
)
