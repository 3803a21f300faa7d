"""Decide which entities are the anchors.

Anchors are proposed before the sources are read, and resolved after the sources are merged. Only then is it known which
candidates are the same entity, and which facts each one has.
"""

from collections.abc import Collection, Sequence
from itertools import cycle

from kvqa_build.crawl.anchors.anchor_list import AnchorList, load_entries, read_anchor_list
from kvqa_build.crawl.anchors.candidates import EXACT_MATCH, find_candidates, select_confirmed_candidates
from kvqa_build.crawl.anchors.tables import ACTIVE_ENTRIES, ANCHOR_CANDIDATES, SELECTED_ANCHORS
from kvqa_build.crawl.anchors.unresolved import report_uncertain_anchors, report_unresolved_entries
from kvqa_build.crawl.merge.prune import prune_claims
from kvqa_build.crawl.settings import CrawlSettings
from kvqa_build.crawl.sources.base import SourceReader
from kvqa_build.crawl.sources.tables import PROPOSED_ANCHORS, REQUESTED_IDS
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.tables import TableName
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError

# A limited crawl of a remote source looks up more entries than the limit, because some will not be found.
_LIMIT_MARGIN_FACTOR = 2
_LIMIT_MARGIN_ENTRIES = 20


class AnchorSelector:
    def __init__(self, workspace: Workspace, settings: CrawlSettings, domain: Domain) -> None:
        """Read the anchor list immediately, so that its errors are reported before the long scan of a source."""
        self._workspace = workspace
        self._db = workspace.db
        self._settings = settings
        self._domain = domain
        self._list_path = workspace.directory.resolve_path(settings.anchors) if settings.anchors else None
        anchor_list = read_anchor_list(self._list_path, domain, settings.columns) if self._list_path else AnchorList()
        self.renamed_columns: Collection[str] = anchor_list.renamed_columns
        workspace.notes.extend(anchor_list.notes)
        self._db.create_empty_table(SELECTED_ANCHORS, SELECTED_ANCHORS.columns)
        self._db.create_empty_table(ANCHOR_CANDIDATES, ANCHOR_CANDIDATES.columns)
        load_entries(self._db, anchor_list.entries)

    def propose_anchors(self, readers: Sequence[SourceReader]) -> None:
        """Create `PROPOSED_ANCHORS`."""
        db, limit = self._db, self._settings.limit
        if not self._list_path:
            self._select_default_anchors(readers)
            if len(readers) == 1:
                db.create_table_as(PROPOSED_ANCHORS, "SELECT source_index, entity_id FROM selected_anchors")
                return
        elif limit and any(reader.is_remote for reader in readers):
            self._apply_limit(ACTIVE_ENTRIES, "display_text", _LIMIT_MARGIN_FACTOR * limit + _LIMIT_MARGIN_ENTRIES)
        if db.fetch_scalar("SELECT count(name) FROM active_entries WHERE external_ids = []"):
            find_candidates(db, self._domain, readers)
        self._look_up_ids(readers)
        self._select_by_id()
        db.create_table_as(PROPOSED_ANCHORS, "SELECT DISTINCT source_index, entity_id FROM known_ids")

    def resolve_anchors(self, readers: Sequence[SourceReader]) -> None:
        """Clear `is_anchor` for the proposed entities that are not selected, and delete the claims that they needed."""
        workspace, db = self._workspace, self._db
        db.create_table_as(
            "final_anchors",
            "SELECT entity_id, count(label) > 0 AS has_label FROM source_entities WHERE is_anchor GROUP BY entity_id",
        )
        if self._list_path or len(readers) > 1:
            self._apply_merged_ids()
            select_confirmed_candidates(db)
            db.create_table_as("final_anchors", "FROM final_anchors SEMI JOIN selected_anchors USING (entity_id)")
        if self._list_path:
            report_uncertain_anchors(workspace)
            report_unresolved_entries(workspace, self._domain, self._list_path)
        workspace.reject_rows("SELECT 'anchor has no name', entity_id, NULL FROM final_anchors WHERE NOT has_label")
        db.execute("DELETE FROM final_anchors WHERE NOT has_label")
        if self._settings.limit:
            self._apply_limit("final_anchors", "entity_id", self._settings.limit)
        if not db.fetch_scalar("SELECT count(*) FROM final_anchors"):
            cause = f"contains no anchor that has a name in the language {self._settings.language!r}"
            raise InputError(readers[0].location, cause)
        updated_row_count = db.fetch_scalar(
            """UPDATE source_entities SET is_anchor = false
               WHERE is_anchor AND entity_id NOT IN (SELECT entity_id FROM final_anchors)"""
        )
        if updated_row_count:
            prune_claims(db, self._domain)

    def _select_default_anchors(self, readers: Sequence[SourceReader]) -> None:
        db = self._db
        for reader in readers:
            if reader.is_supplementary and reader is not readers[0]:
                continue
            with reader.context.use_source_schema():
                db.create_table_as(
                    "default_anchors",
                    f"SELECT DISTINCT entity_id FROM ({reader.build_selection_query()}) selection(entity_id)",
                )
                if not db.fetch_scalar("SELECT count(*) FROM default_anchors"):
                    raise InputError(reader.location, f"contains no anchors: {reader.empty_selection_reason}")
                if self._settings.limit:
                    self._apply_limit("default_anchors", "entity_id", self._settings.limit)
                db.execute(
                    f"""INSERT INTO selected_anchors (source_index, entity_id)
                        SELECT {reader.context.source_index}, entity_id FROM default_anchors"""
                )

    def _apply_limit(self, table: TableName, key_column: str, max_row_count: int) -> None:
        """Keep the `max_row_count` rows of `table` whose keys have the lowest hashes, and reject the others."""
        self._db.create_table_as(
            "excess_keys",
            f"SELECT {key_column} FROM {table} ORDER BY compute_id_hash({key_column}) OFFSET $max_row_count",
            max_row_count=max_row_count,
        )
        self._workspace.reject_rows_in_bulk("SELECT 'anchor beyond the limit', '--limit', * FROM excess_keys")
        self._db.execute(f"DELETE FROM {table} WHERE {key_column} IN (FROM excess_keys)")

    def _look_up_ids(self, readers: Sequence[SourceReader]) -> None:
        """Create table `known_ids(source_index, entity_id, external_id)`.

        Each id that one source returns is looked up in the other sources, until no source returns a new id.
        """
        db = self._db
        db.create_empty_table(
            "known_ids", {"source_index": "UTINYINT", "entity_id": "VARCHAR", "external_id": "VARCHAR"}
        )
        db.create_empty_table("completed_lookups", {"source_index": "UTINYINT", "external_id": "VARCHAR"})
        up_to_date_count = 0  # the number of consecutive readers that have no ids left to look up
        for reader in cycle(readers):
            has_looked_up_ids = self._look_up_pending_ids(reader)
            up_to_date_count = 1 if has_looked_up_ids else up_to_date_count + 1
            if up_to_date_count == len(readers):
                break

    def _look_up_pending_ids(self, reader: SourceReader) -> bool:
        """Look up the ids that `reader` has not seen yet. Return whether there were any."""
        db, source_index = self._db, reader.context.source_index
        db.create_table_as(
            REQUESTED_IDS,
            f"""SELECT external_id FROM known_ids UNION SELECT unnest(external_ids) FROM active_entries
                UNION SELECT entity_id FROM selected_anchors UNION SELECT entity_id FROM anchor_candidates
                EXCEPT SELECT external_id FROM completed_lookups WHERE source_index = {source_index}""",
        )
        if not db.fetch_scalar("SELECT count(*) FROM requested_ids"):
            return False
        with reader.context.use_source_schema():
            db.execute(f"INSERT INTO known_ids SELECT {source_index}, * FROM ({reader.build_id_query()})")
        db.execute(
            f"""INSERT INTO completed_lookups SELECT {source_index}, external_id FROM requested_ids
                UNION SELECT source_index, external_id FROM known_ids WHERE source_index = {source_index}"""
        )
        return True

    def _select_by_id(self) -> None:
        """Select, for each entry and source, the entity that best matches the entry's ids. Ties become candidates."""
        # An entity is preferred if a listed id is its own id, and then if it has more of the entry's ids.
        self._db.create_table_as(
            "best_id_matches",
            """SELECT *, count(*) OVER (PARTITION BY entry_index, source_index) AS match_count FROM (
                   SELECT entry_index, source_index, entity_id,
                          (bool_or(external_id = entity_id), count(DISTINCT external_id)) AS score
                   FROM (SELECT entry_index, unnest(external_ids) AS external_id FROM active_entries)
                   JOIN known_ids USING (external_id)
                   GROUP BY entry_index, source_index, entity_id
                   QUALIFY score = max(score) OVER (PARTITION BY entry_index, source_index))""",
        )
        self._db.execute(
            f"""INSERT INTO selected_anchors
                SELECT entry_index, source_index, entity_id FROM best_id_matches WHERE match_count = 1;
                INSERT INTO anchor_candidates
                SELECT entry_index, entity_id, {EXACT_MATCH}, []
                FROM best_id_matches ANTI JOIN selected_anchors USING (entry_index)"""
        )

    def _apply_merged_ids(self) -> None:
        """Update the ids of selected anchors and candidates that have been merged, or are editions of a work."""
        self._db.create_table_as(
            "merged_anchor_ids",
            """SELECT old_id, first(entity_id ORDER BY old_id <> original_id, entity_id) AS new_id
               FROM (SELECT entity_id, original_id, unnest(list_append(external_ids, original_id)) AS old_id
                     FROM source_entities WHERE is_anchor)
               GROUP BY old_id""",
        )
        self._workspace.reject_rows(
            """SELECT 'anchor not found in the source', entity_id, NULL
               FROM selected_anchors ANTI JOIN merged_anchor_ids ON old_id = entity_id WHERE entry_index IS NULL"""
        )
        for table in (SELECTED_ANCHORS, ANCHOR_CANDIDATES):
            self._db.create_table_as(
                table,
                f"""SELECT {table}.* REPLACE (new_id AS entity_id)
                    FROM {table} JOIN merged_anchor_ids ON old_id = entity_id""",
            )
