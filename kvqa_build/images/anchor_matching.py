"""Find the anchor that the ids of each image candidate refer to."""

from collections.abc import Sequence

from kvqa_build.engine.database import Database
from kvqa_build.images.candidates import ImageCandidate
from kvqa_build.images.store import Failure

AnchorMatch = str | Failure  # an anchor id, or the reason why the candidate has no anchor


def match_anchors(db: Database, candidates: Sequence[ImageCandidate]) -> list[AnchorMatch]:
    """Return one match for each candidate. An anchor matches if it has every id of the candidate that the KB knows."""
    _create_anchor_id_lookup(db)
    db.load_records(
        "candidate_ids",
        enumerate(candidate.ids for candidate in candidates),
        candidate_index="INTEGER",
        ids="VARCHAR[]",
    )
    # A candidate is absent if none of its ids is known, and maps to None unless exactly one anchor matches.
    anchor_ids = dict(
        db.fetch_all(
            """WITH id_matches AS (
                   FROM (SELECT candidate_index, unnest(ids) AS id FROM candidate_ids)
                   JOIN anchor_id_lookup USING (id)),
               counts_by_anchor AS (
                   SELECT candidate_index, anchor_id, count(DISTINCT id) AS id_count FROM id_matches GROUP BY ALL),
               total_counts AS (SELECT candidate_index, count(DISTINCT id) AS id_count FROM id_matches GROUP BY ALL)
               SELECT candidate_index, if(count(anchor_id) = 1, min(anchor_id), NULL)
               FROM total_counts LEFT JOIN counts_by_anchor USING (candidate_index, id_count)
               GROUP BY candidate_index"""
        )
    )
    return [
        anchor_ids.get(index) or _describe_mismatch(candidate, has_known_id=index in anchor_ids)
        for index, candidate in enumerate(candidates)
    ]


def _create_anchor_id_lookup(db: Database) -> None:
    """Create table `anchor_id_lookup(anchor_id, id)`.

    An id refers to the anchor whose `entity_id` it is. Otherwise it refers to the anchors that have it as an external
    or shared id, and otherwise to those that have replaced the former entity with that id.
    """
    db.create_table_as(
        "anchor_id_lookup",
        """WITH current_ids AS (
               SELECT entity_id AS anchor_id, unnest(list_concat([entity_id], external_ids, shared_ids)) AS id
               FROM entities WHERE is_anchor),
           former_entities AS (SELECT entity_id, unnest(list_append(external_ids, entity_id)) AS id FROM former_ids),
           ranked_ids AS (
               SELECT anchor_id, id, if(id = anchor_id, 0, 1) AS rank FROM current_ids
               UNION SELECT anchor_id, former_entities.entity_id, 2 FROM former_entities JOIN current_ids USING (id))
           SELECT anchor_id, id FROM ranked_ids QUALIFY rank = min(rank) OVER (PARTITION BY id)""",
    )


def _describe_mismatch(candidate: ImageCandidate, *, has_known_id: bool) -> Failure:
    if candidate.ids:
        reason = "ids name several anchors" if has_known_id else "anchor is not in the KB"
        return Failure(reason, ", ".join(dict.fromkeys(candidate.ids)))
    if candidate.raw_id:
        return Failure("id cannot be read", candidate.raw_id)
    return Failure("no id says whose picture it is")
