"""Report the uncertain and unresolved entries of the anchor list, and write a file in which the user can fix them."""

from pathlib import Path

from kvqa_build.crawl.anchors.anchor_list import CANDIDATE_COLUMN
from kvqa_build.crawl.anchors.candidates import MATCH_IN_OTHER_CLASS, MATCH_WITHOUT_ARTICLES
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError
from kvqa_build.inputs.csv_writer import write_numbered_csv

_CHECK_FILE_STEM = "anchors-to-check"
_CHECK_FILE_HEADER = ("name", "id", "problem", CANDIDATE_COLUMN, "candidate")
_MAX_LISTED_VALUES = 3  # per relation, in the description of a candidate
_MAX_DESCRIPTION_CHARACTERS = 120
_MAX_QUOTED_ENTRY_CHARACTERS = 60


def report_uncertain_anchors(workspace: Workspace) -> None:
    """Add notes about the selected anchors for which an error in the anchor list would go undetected."""
    ((name_only_count, name_mismatch_count, mismatch_example),) = workspace.db.fetch_all(
        r"""WITH anchor_names AS (
                SELECT entity_id, label, normalize_name(unnest(list_append(aliases, label))) AS name_key
                FROM source_entities SEMI JOIN selected_anchors USING (entity_id)),
            named_entries AS (
                SELECT entry_index, display_text, id_text, hints <> [] OR regexp_matches(name, '[)\]]$') AS has_hint,
                       bool_or(contains_phrase(normalize_name(name), name_key)
                               OR contains_phrase(name_key, normalize_name(name))) AS has_matching_name,
                       min(label) AS label
                FROM active_entries JOIN selected_anchors USING (entry_index) JOIN anchor_names USING (entity_id)
                WHERE name IS NOT NULL GROUP BY ALL)
            SELECT count(DISTINCT entry_index) FILTER (id_text IS NULL AND NOT has_hint),
                   count(*) FILTER (id_text IS NOT NULL AND NOT has_matching_name),
                   min(display_text || ', which is ' || label) FILTER (id_text IS NOT NULL AND NOT has_matching_name)
            FROM named_entries"""
    )
    if name_only_count:
        workspace.notes.append(
            f"Anchors selected by name alone: {name_only_count:,}. Add a year or author to rule out a namesake."
        )
    if name_mismatch_count:
        workspace.notes.append(
            f"Listed ids with another name in the source: {name_mismatch_count:,}, such as {mismatch_example}."
        )


def report_unresolved_entries(workspace: Workspace, domain: Domain, list_path: Path) -> None:
    """Reject the entries without a selected anchor, and write anchors-to-check.csv. Raise if no entry is resolved."""
    db = workspace.db
    db.create_table_as(
        "unresolved_entries",
        rf"""SELECT entry_index, display_text, id_text, CASE
                 WHEN regexp_full_match(id_text, '(?i)\d[.,\d]*e\+?\d+') THEN 'has an id destroyed by rounding'
                 WHEN id_text IS NOT NULL AND external_ids = [] THEN 'has an id that is not valid'
                 WHEN match_count > 1 THEN 'is ambiguous'
                 WHEN best_match_level <= {MATCH_WITHOUT_ARTICLES} THEN 'is not confirmed by the facts'
                 WHEN best_match_level = {MATCH_IN_OTHER_CLASS} THEN 'is not of the domain''s class'
                 ELSE 'not found in the source' END AS problem
             FROM active_entries ANTI JOIN selected_anchors USING (entry_index) LEFT JOIN (
                 SELECT entry_index, min(match_level) AS best_match_level,
                        count(DISTINCT entity_id) FILTER (match_level <= {MATCH_WITHOUT_ARTICLES}) AS match_count
                 FROM anchor_candidates GROUP BY entry_index) USING (entry_index)""",
    )
    if not (unresolved_count := db.fetch_scalar("SELECT count(*) FROM unresolved_entries")):
        return
    workspace.reject_rows(
        """SELECT 'listed anchor ' || problem, display_text, nullif(id_text, display_text)
           FROM unresolved_entries WHERE display_text IS NOT NULL"""
    )
    rows = _fetch_check_file_rows(db, domain)
    path = write_numbered_csv(workspace.directory.root, _CHECK_FILE_STEM, _CHECK_FILE_HEADER, rows)
    advice = (
        f"in the column `id` of {path.name} in the dataset directory, enter x to accept a row's candidate or enter "
        "the correct id, and then pass that file as --anchors"
    )
    entry_count = db.fetch_scalar("SELECT count(*) FROM active_entries")
    if unresolved_count == entry_count:
        ((text, problem),) = db.fetch_all(
            "SELECT display_text, problem FROM unresolved_entries ORDER BY entry_index LIMIT 1"
        )
        example = f"{text[:_MAX_QUOTED_ENTRY_CHARACTERS]!r} {problem}"
        raise InputError(list_path, f"no anchor is resolved ({example}); {advice}")
    workspace.notes.append(f"{unresolved_count:,} of {entry_count:,} listed anchors are unresolved: {advice}.")


def _fetch_check_file_rows(db: Database, domain: Domain) -> list[tuple[str | None, ...]]:
    """Return rows for all entries, so that the file can replace the anchor list. Unresolved entries come first."""
    catalogue = domain.sources.catalogue
    identifying_relations = [*domain.anchor_relations[:1], *(catalogue.identified_by if catalogue else ())]
    return db.fetch_all(
        f"""WITH identifying_values AS (
                SELECT subject_id AS entity_id, relation, to_sorted_set(list(coalesce(label, value))) AS value_texts
                FROM claims LEFT JOIN source_entities ON entity_id = object_id JOIN domain_relations USING (relation)
                WHERE reject_reason IS NULL AND current
                  AND (datatype = 'date' OR list_contains($identifying_relations::VARCHAR[], relation))
                  AND subject_id IN (SELECT entity_id FROM anchor_candidates) GROUP BY ALL),
            fact_summaries AS (
                SELECT entity_id,
                       string_agg(relation || ': ' || array_to_string(value_texts[:{_MAX_LISTED_VALUES}], ', '), '; '
                                  ORDER BY relation) AS fact_summary
                FROM identifying_values WHERE value_texts <> [] GROUP BY entity_id),
            candidate_summaries AS (
                SELECT entity_id, concat_ws('; ', arg_min(label, source_index),
                                            arg_min(description, source_index)[:{_MAX_DESCRIPTION_CHARACTERS}],
                                            min(fact_summary)) AS candidate_summary
                FROM source_entities SEMI JOIN anchor_candidates USING (entity_id)
                LEFT JOIN fact_summaries USING (entity_id) GROUP BY entity_id)
            SELECT name_with_hints, id, problem, entity_id, candidate_summary FROM (
                SELECT DISTINCT entry_index, anchor_entries.id_text AS id, problem, entity_id, candidate_summary
                FROM anchor_entries ANTI JOIN selected_anchors USING (entry_index)
                LEFT JOIN unresolved_entries USING (entry_index)
                LEFT JOIN anchor_candidates USING (entry_index) LEFT JOIN candidate_summaries USING (entity_id)
                UNION ALL SELECT DISTINCT entry_index, entity_id, NULL, NULL, candidate_summary
                          FROM selected_anchors LEFT JOIN candidate_summaries USING (entity_id))
            JOIN anchor_entries USING (entry_index)
            ORDER BY problem IS NULL, entry_index, id, entity_id""",
        identifying_relations=identifying_relations,
    )
