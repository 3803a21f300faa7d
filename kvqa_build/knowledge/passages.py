"""The KB as text, for language models and retrievers."""

from kvqa_build.engine.database import Database
from kvqa_build.knowledge.tables import PASSAGES, SENTENCES


def create_passage_views(
    db: Database, entities: str = "entities", facts: str = "facts", gaps: str | None = None
) -> None:
    """Create `SENTENCES`, with one sentence for each current fact, and `PASSAGES`.

    Each anchor, and each other entity with facts, has one passage: its name, followed by a line for each relation. With
    `gaps`, a line that may lack values is marked. Each argument is a table name or a parenthesized query.
    """
    has_gap = "false"
    if gaps:
        has_gap = f"(subject_id, relation) IN (SELECT (subject_id, relation) FROM {gaps} WHERE current)"
    db.create_view(
        SENTENCES,
        f"""SELECT fact_id, subject_id, relation, replace(relation, '_', ' ') AS relation_name,
                   concat_ws(' ', value, unit || if(value = '1', '', 's')) AS value_text,
                   format('The {{}} of {{}} is {{}}.', relation_name, label, value_text) AS sentence
            FROM {facts} JOIN {entities} ON entity_id = subject_id WHERE current""",
    )
    db.create_view(
        PASSAGES,
        f"""WITH lines AS (
                SELECT subject_id, relation_name || ': ' || array_to_string(list_sort(list(value_text)), '; ')
                                   || if({has_gap}, ' (may be incomplete)', '') AS line
                FROM sentences GROUP BY subject_id, relation, relation_name)
            SELECT entity_id, label AS title,
                   array_to_string(list_prepend(concat(label, ' (' || type || ')'), coalesce(lines, [])), chr(10))
                       AS text
            FROM {entities} LEFT JOIN (SELECT subject_id, list_sort(list(line)) AS lines FROM lines GROUP BY subject_id)
                ON subject_id = entity_id
            WHERE is_anchor OR lines IS NOT NULL""",
    )
