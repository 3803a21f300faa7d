"""Follow each path from each anchor, and collect the facts and gaps that it reaches."""

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.questions.tables import (
    ANCHORS,
    COMPLETE_RELATIONS,
    ENTITY_NAMES,
    INDEXED_IMAGES,
    PATH_ENTITIES,
    PATH_FACTS,
    PATH_GAPS,
)


def find_answers(db: Database, domain: Domain, seed: int) -> None:
    """Number the anchors and images, and create `PATH_ENTITIES`, `PATH_FACTS`, `PATH_GAPS` and `COMPLETE_RELATIONS`."""
    _index_anchors_and_images(db, domain, seed)
    _create_path_entities(db)
    _create_path_facts(db)
    db.create_table_as(
        PATH_GAPS,
        """SELECT anchor_index, coalesce(paths.relation, gaps.relation) AS relation, current
           FROM gaps JOIN anchors ON anchor_id = subject_id LEFT JOIN paths ON steps[1] = gaps.relation
           UNION SELECT anchor_index, path_entities.relation, current
                 FROM path_entities JOIN gaps USING (subject_id) WHERE gaps.relation = steps[hop]""",
    )
    db.create_table_as(
        COMPLETE_RELATIONS,
        """SELECT anchor_index, relation FROM (
               SELECT anchor_index, relation FROM path_facts JOIN completeness_rules USING (relation)
               WHERE is_from_complete_source
               GROUP BY anchor_index, relation, fewer_than HAVING coalesce(count(*) < fewer_than, true)
               UNION SELECT anchor_index, relation FROM path_facts JOIN paths USING (relation)
                     WHERE is_single AND current)
           ANTI JOIN path_gaps USING (anchor_index, relation)""",
    )


def _index_anchors_and_images(db: Database, domain: Domain, seed: int) -> None:
    db.create_table_as(
        ENTITY_NAMES,
        """SELECT entity_id, short_name, normalize_name(short_name) AS key, has_raw_id(label) AS is_raw_id,
                  CASE WHEN list_contains($people::VARCHAR[], type) THEN split_part(key, ' ', -1)
                       WHEN list_contains($vocabularies::VARCHAR[], type) THEN rtrim(split_part(key, ' ', 1), 's')
                       END AS stem
           FROM entities""",
        people=list(domain.people),
        vocabularies=list(domain.vocabularies),
    )
    db.create_table_as(
        ANCHORS,
        """SELECT row_number() OVER (ORDER BY entity_id)::INTEGER AS anchor_index, entity_id AS anchor_id, label, split,
                  key, if(label = entity_names.short_name, key, normalize_name(label)) AS label_key, is_raw_id,
                  seeded_hash($seed, anchor_id) AS random_key, count(*) OVER (PARTITION BY key) AS namesake_count
           FROM entities JOIN entity_names USING (entity_id) JOIN splits ON anchor_id = entity_id""",
        seed=seed,
    )
    db.create_table_as(
        INDEXED_IMAGES,
        """SELECT row_number() OVER (ORDER BY anchor_index, image_id)::INTEGER AS image_index,
                  anchor_index, image_id, split,
                  row_number() OVER (PARTITION BY anchor_index ORDER BY image_id)::INTEGER - 1 AS index_in_anchor,
                  seeded_hash($seed, concat('picture|', anchor_id, '|', image_id)) AS random_key
           FROM anchors LEFT JOIN images USING (anchor_id)
           WHERE image_id IS NOT NULL OR NOT EXISTS (FROM images)""",
        seed=seed,
    )


def _create_path_entities(db: Database) -> None:
    db.create_table_as(
        PATH_ENTITIES,
        """SELECT anchor_index, paths.relation, steps, 2 AS hop, object_id AS subject_id, [fact_id] AS path_fact_ids
           FROM facts JOIN paths ON steps[1] = facts.relation AND len(steps) > 1
           JOIN anchors ON anchor_id = facts.subject_id WHERE current""",
    )
    max_hop_count = db.fetch_scalar("SELECT coalesce(max(len(steps)), 0) FROM paths")
    for hop in range(2, max_hop_count):
        db.execute(
            """INSERT INTO path_entities
               SELECT anchor_index, path_entities.relation, steps, hop + 1, object_id,
                      list_append(path_fact_ids, fact_id)
               FROM path_entities JOIN facts USING (subject_id)
               WHERE hop = $hop AND hop < len(steps) AND facts.relation = steps[hop] AND current""",
            hop=hop,
        )


def _create_path_facts(db: Database) -> None:
    db.create_table_as(
        PATH_FACTS,
        """WITH final_facts AS (
               SELECT anchor_index, NULL AS path_fact_ids, facts.*
               FROM facts JOIN anchors ON anchor_id = subject_id SEMI JOIN paths USING (relation)
               UNION ALL
               SELECT anchor_index, path_fact_ids, facts.* REPLACE (path_entities.relation AS relation)
               FROM path_entities JOIN facts USING (subject_id) WHERE facts.relation = steps[hop] AND hop = len(steps))
           SELECT anchor_index, relation, fact_id, path_fact_ids, object_id, stem, current, current AS is_answer,
                  CASE WHEN completeness_rules.sources IS NULL THEN false
                       WHEN list_contains(completeness_rules.sources, final_facts.sources[1]) THEN true
                       ELSE list_has_any([split_part(source_name, ':', 1) FOR source_name IN final_facts.sources],
                                         completeness_rules.sources)
                       END AS is_from_complete_source,
                  if(datatype = 'date', extract_year(value), NULL) AS year,
                  if(datatype = 'quantity', try_cast(value AS DOUBLE), year) AS number,
                  if(datatype = 'date', format_year(year), value) AS answer,
                  CASE datatype WHEN 'entity' THEN entity_names.key WHEN 'text' THEN normalize_name(value)
                                ELSE lower(answer) END AS key,
                  if(datatype = 'text', has_raw_id(value), coalesce(is_raw_id, false)) AS is_raw_id
           FROM final_facts LEFT JOIN entity_names ON entity_id = object_id
           LEFT JOIN completeness_rules USING (relation)""",
    )
    # If there are several current dates, only those in the earliest year are answers.
    db.execute(
        """UPDATE path_facts SET is_answer = false
           FROM (SELECT anchor_index, relation, min(year) AS year FROM path_facts
                 WHERE current AND year IS NOT NULL GROUP BY ALL HAVING min(year) < max(year)) earliest
           WHERE (path_facts.anchor_index, path_facts.relation) = (earliest.anchor_index, earliest.relation)
             AND path_facts.year > earliest.year"""
    )
