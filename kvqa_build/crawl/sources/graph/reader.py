"""Read the anchors, their neighbours, and the labels of the neighbours' objects from any `GraphStore`."""

from collections.abc import Collection

from kvqa_build.crawl.sources.base import SourceReader
from kvqa_build.crawl.sources.external_ids import load_parsed_ids, reject_invalid_ids
from kvqa_build.crawl.sources.graph.statements import add_statement_claims, set_up_statement_conversion
from kvqa_build.crawl.sources.graph.store import GraphStore
from kvqa_build.crawl.sources.graph.tables import GRAPH_NODES, GRAPH_REDIRECTS, GRAPH_STATEMENTS, PENDING_ENTITIES
from kvqa_build.crawl.sources.redirects import resolve_redirects
from kvqa_build.domain.schema import SourceName


class GraphReader(SourceReader):
    def __init__(
        self,
        store: GraphStore,
        mapping_name: SourceName,
        empty_selection_reason: str,
        *,
        may_have_duplicates: bool = False,
    ) -> None:
        super().__init__(store.context)
        self.mapping_name = mapping_name
        self.empty_selection_reason = empty_selection_reason
        self.may_have_duplicates = may_have_duplicates
        self._store = store
        self._mapping = store.mapping
        self._create_tables()
        set_up_statement_conversion(self.db, store.mapping)

    def build_selection_query(self) -> str:
        self._store.load_class_instances()
        self._find_instances()
        self.workspace.reject_rows(
            "SELECT 'item of an excepted class', entity_id, excluded_class_id FROM class_instances WHERE is_excluded"
        )
        return "SELECT entity_id FROM class_instances WHERE NOT is_excluded"

    def build_id_query(self) -> str:
        self._fetch_anchors(self._store.build_id_owner_query())
        self._collect_external_ids()
        return """SELECT entity_id, unnest(list_append(external_ids, entity_id))
                  FROM node_external_ids SEMI JOIN anchor_nodes USING (entity_id)"""

    def build_name_query(self) -> str:
        name_query = self._store.build_name_query()
        self._find_instances()
        return f"""SELECT *, entity_id IN (SELECT entity_id FROM class_instances WHERE NOT is_excluded)
                   FROM ({name_query})"""

    def read_anchors(self) -> None:
        context, domain = self.context, self.context.domain
        neighbour_relations = [
            relation
            for relation in domain.relations
            if not set(domain.get_subject_types(relation)).isdisjoint(domain.object_types)
        ]
        with self.workspace.progress.open_progress_bar("Following statements", 3) as advance:
            self._fetch_anchors("FROM requested_anchors")
            add_statement_claims(
                context, "SELECT entity_id, $anchor_type FROM anchor_nodes", domain.relations, anchor_type=domain.anchor
            )
            if self._mapping.edition_relations:
                self._add_edition_claims()
            advance(1)
            self._fetch_objects(neighbour_relations)
            add_statement_claims(
                context,
                """FROM claim_objects
                   WHERE entity_id IN (SELECT entity_id FROM graph_nodes WHERE NOT is_corrupt_text(label))""",
                neighbour_relations,
            )
            advance(1)
            self._fetch_objects(relations=[])  # The neighbours' objects need only their labels and ids.
            advance(1)
        self._collect_external_ids()
        reject_invalid_ids(self.workspace)
        context.add_entities(
            """SELECT entity_id, label, aliases, description, external_ids,
                      entity_id IN (FROM anchor_nodes) AS is_anchor
               FROM graph_nodes JOIN node_external_ids USING (entity_id)"""
        )
        # Statements that have ended are skipped, because an old logo may show a former name.
        context.add_image_refs(
            "commons",
            """SELECT canonical_id, text FROM graph_statements JOIN canonical_ids USING (entity_id)
               WHERE list_contains($image_properties::VARCHAR[], property)
                 AND value_type = 'string' AND rank <> 'deprecated' AND NOT has_ended""",
            image_properties=list(self._mapping.image_properties),
        )

    def _create_tables(self) -> None:
        db = self.db
        db.create_empty_table(GRAPH_NODES, GRAPH_NODES.columns)
        db.create_empty_table(GRAPH_STATEMENTS, GRAPH_STATEMENTS.columns)
        db.create_empty_table(GRAPH_REDIRECTS, GRAPH_REDIRECTS.columns)
        db.create_empty_table("resolved_redirects", GRAPH_REDIRECTS.columns)
        db.create_empty_table("edition_works", {"entity_id": "VARCHAR", "target_id": "VARCHAR"})
        db.create_empty_table("fetched_entities", {"entity_id": "VARCHAR"})
        db.load_pairs("id_properties", self._mapping.id_properties, "scheme", "property")
        # The canonical id of an existing entity is the target of its redirect, or the work if that is an edition.
        db.create_view(
            "canonical_ids",
            """SELECT entity_id, coalesce(work_id, redirected_id) AS canonical_id
               FROM (SELECT entity_id, coalesce(target_id, entity_id) AS redirected_id
                     FROM fetched_entities LEFT JOIN resolved_redirects USING (entity_id))
               LEFT JOIN edition_works AS editions(redirected_id, work_id) USING (redirected_id)
               WHERE redirected_id IN (SELECT entity_id FROM graph_nodes)""",
        )
        # The entities that this source's claims refer to by id.
        db.create_view(
            "claim_objects",
            f"""SELECT DISTINCT object_id AS entity_id, object_type FROM claims JOIN domain_relations USING (relation)
                WHERE source_index = {self.context.source_index} AND object_id IS NOT NULL AND value IS NULL""",
        )

    def _find_instances(self) -> None:
        """Create table `class_instances(entity_id, excluded_class_id, is_excluded)` for the mapped classes."""
        self._find_subclasses(self._mapping.classes, output_table="included_classes")
        self._find_subclasses(self._mapping.excluded_classes, output_table="excluded_classes")
        # Exclusions filter the instances of subclasses. A direct instance of a mapped class is never excluded.
        self.db.create_table_as(
            "class_instances",
            """SELECT entity_id, min(class_id) FILTER (class_id IN (FROM excluded_classes)) AS excluded_class_id,
                      excluded_class_id IS NOT NULL AND NOT bool_or(list_contains($class_ids, class_id)) AS is_excluded
               FROM entity_classes WHERE class_id IN (FROM included_classes UNION FROM excluded_classes)
               GROUP BY entity_id HAVING bool_or(class_id IN (FROM included_classes))""",
            class_ids=list(self._mapping.classes),
        )

    def _find_subclasses(self, class_ids: Collection[str], *, output_table: str) -> None:
        """Create `output_table` with `class_ids` and all their direct and indirect subclasses."""
        self.db.create_table_as(
            output_table,
            """WITH RECURSIVE descendants(descendant_id) AS (
                   SELECT unnest($class_ids::VARCHAR[])
                   UNION SELECT class_id FROM superclass_links JOIN descendants ON superclass_id = descendant_id)
               FROM descendants""",
            class_ids=list(class_ids),
        )

    def _fetch_anchors(self, ids_query: str) -> None:
        """Fetch the entities from `ids_query`, and create table `anchor_nodes(entity_id)` with their canonical ids."""
        properties = self._mapping.anchor_properties
        self.db.create_table_as("anchor_nodes", f"SELECT DISTINCT entity_id FROM ({ids_query}) ids(entity_id)")
        self._fetch_entities("FROM anchor_nodes", properties, are_anchors=True)
        if self._mapping.edition_properties:
            self._fetch_works(properties)
        self.db.create_table_as(
            "anchor_nodes",
            "SELECT DISTINCT canonical_id AS entity_id FROM canonical_ids SEMI JOIN anchor_nodes USING (entity_id)",
        )

    def _fetch_works(self, properties: Collection[str]) -> None:
        """Fetch the works of the fetched editions, and update `edition_works`.

        The links are transitive, because an edition may point to a translation, which points to the work. An edition
        of several works, such as an omnibus, is a separate book.
        """
        while True:
            self.db.create_table_as(
                "direct_works",
                """SELECT entity_id, min(text) AS work_id FROM graph_statements
                   WHERE list_contains($edition_properties, property)
                     AND value_type = 'wikibase-entityid' AND rank <> 'deprecated'
                   GROUP BY entity_id HAVING min(text) = max(text)""",
                edition_properties=list(self._mapping.edition_properties),
            )
            if not self.db.fetch_all("SELECT work_id FROM direct_works EXCEPT FROM fetched_entities"):
                break
            self._fetch_entities("SELECT work_id FROM direct_works", properties, are_anchors=True)
        self.db.create_table_as(
            "edition_links",
            """SELECT entity_id, coalesce(redirected_id, work_id) AS target_id
               FROM direct_works LEFT JOIN resolved_redirects AS redirects(work_id, redirected_id) USING (work_id)
               WHERE coalesce(redirected_id, work_id) IN (SELECT entity_id FROM graph_nodes WHERE label IS NOT NULL)""",
        )
        resolve_redirects(self.db, links_table="edition_links", output_table="edition_works")

    def _add_edition_claims(self) -> None:
        """Add each fetched edition as a record of its work, for relations such as the publisher."""
        anchor_editions_query = "FROM edition_works WHERE target_id IN (FROM anchor_nodes)"
        add_statement_claims(
            self.context,
            f"SELECT entity_id, $anchor_type FROM ({anchor_editions_query})",
            self._mapping.edition_relations,
            anchor_type=self.context.domain.anchor,
        )
        self.db.execute(
            f"""UPDATE claims SET subject_id = target_id, record_id = entity_id FROM ({anchor_editions_query})
                WHERE source_index = {self.context.source_index} AND subject_id = entity_id"""
        )

    def _fetch_objects(self, relations: Collection[str]) -> None:
        """Fetch `claim_objects` with their statements for `relations`, and apply their redirects to the claims."""
        properties = self._mapping.get_properties(relations)
        self._fetch_entities("SELECT entity_id FROM claim_objects", properties, are_anchors=False)
        self.db.execute(
            f"""UPDATE claims SET object_id = target_id FROM resolved_redirects
                WHERE source_index = {self.context.source_index} AND object_id = entity_id"""
        )

    def _fetch_entities(self, ids_query: str, properties: Collection[str], *, are_anchors: bool) -> None:
        """Fetch the entities from `ids_query`, and the targets of their redirects.

        No entity is fetched twice, so the entities that need the most properties must be fetched first.
        """
        db = self.db
        db.create_table_as(
            PENDING_ENTITIES, f"SELECT entity_id FROM ({ids_query}) ids(entity_id) EXCEPT FROM fetched_entities"
        )
        while db.fetch_scalar("SELECT count(*) FROM pending_entities"):
            self._store.fetch_entities(properties, are_anchors=are_anchors)
            db.execute("INSERT INTO fetched_entities FROM pending_entities")
            db.execute("UPDATE graph_nodes SET label = NULL WHERE trim(label) IN ('', get_local_id(entity_id))")
            if not db.fetch_scalar("SELECT count(*) FROM graph_redirects"):
                break
            resolve_redirects(db, links_table=GRAPH_REDIRECTS, output_table="resolved_redirects")
            db.create_table_as(
                PENDING_ENTITIES, "SELECT target_id AS entity_id FROM graph_redirects EXCEPT FROM fetched_entities"
            )

    def _collect_external_ids(self) -> None:
        """Create table `node_external_ids(entity_id, external_ids)`, including the ids of redirects and editions."""
        load_parsed_ids(
            self.db,
            """SELECT entity_id, scheme, text FROM graph_statements JOIN id_properties USING (property)
               WHERE rank <> 'deprecated' AND value_type = 'string'""",
        )
        # The scheme `node` is for the generated ids of RDF blank nodes, which are not external ids.
        self.db.create_table_as(
            "node_external_ids",
            """SELECT canonical_id AS entity_id, list_distinct(flatten(list(list_concat([entity_id], ids, same_as))))
                          .list_filter(lambda id: NOT starts_with(id, 'node:')) AS external_ids
               FROM canonical_ids LEFT JOIN parsed_ids USING (entity_id) LEFT JOIN graph_nodes USING (entity_id)
               GROUP BY canonical_id""",
        )
