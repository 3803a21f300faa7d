"""Convert the external ids in a source to the canonical form `scheme:id`, on which the sources are merged."""

from itertools import groupby
from operator import itemgetter

from kvqa_build.crawl.sources.tables import PARSED_IDS
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.inputs.identifiers import parse_ids


def load_parsed_ids(db: Database, raw_ids_query: str) -> None:
    """Create `PARSED_IDS` from `raw_ids_query`, which selects (entity_id, scheme, text)."""
    rows = db.fetch_all(f"FROM ({raw_ids_query}) ORDER BY 1")
    records = (
        (entity_id, *parse_ids((scheme, text) for _, scheme, text in entity_rows))
        for entity_id, entity_rows in groupby(rows, itemgetter(0))
    )
    db.load_records(PARSED_IDS, records, **PARSED_IDS.columns)


def reject_invalid_ids(workspace: Workspace) -> None:
    """Record the invalid ids from the latest call of `load_parsed_ids`."""
    workspace.reject_rows(
        """SELECT DISTINCT invalid_id[1] AS reason, entity_id, invalid_id[2] AS text
           FROM (SELECT entity_id, unnest(invalid_ids) AS invalid_id FROM parsed_ids)"""
    )
