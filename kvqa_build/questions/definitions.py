"""Load the domain and its templates into tables that the later steps join."""

from collections.abc import Iterator, Sequence

from kvqa_build.domain.schema import NAME_RELATION, Domain
from kvqa_build.domain.templates import Template
from kvqa_build.engine.database import Database
from kvqa_build.knowledge.english import load_english_rules
from kvqa_build.knowledge.exclusions import load_exclusions
from kvqa_build.knowledge.wordings import load_wordings
from kvqa_build.questions.tables import (
    BROADER_FACTS,
    COMPLETENESS_RULES,
    PATHS,
    PROGRAMS,
    TEMPLATES,
    WORDING_PHRASES,
    WORDINGS,
)
from kvqa_build.storage.schemas import PAIRED_KINDS

_TEMPLATE_RECORD_COLUMNS = {
    "template_index": "INTEGER",
    **dict.fromkeys(("template_id", "kind", "relation", "first_relation", "topic", "answer_type"), "VARCHAR"),
    **dict.fromkeys(("program_json", "given_relation", "fixed_value", "direction"), "VARCHAR"),
    "is_against_anchor": "BOOLEAN",
}


def load_definitions(db: Database, domain: Domain, templates: Sequence[Template], seed: int) -> None:
    """Define the stage's macros, and create the tables that describe `domain` and `templates`."""
    db.execute_script(__package__)
    load_english_rules(db)
    load_exclusions(db, domain)
    _load_templates(db, domain, templates, seed)
    _load_wordings(db, domain, templates)
    _load_paths(db, domain, templates)
    db.create_table_as(
        BROADER_FACTS,
        "SELECT subject_id, object_id FROM facts WHERE list_contains($broader_relations::VARCHAR[], relation)",
        broader_relations=list(domain.broader),
    )
    rules = ((relation, rule.sources, rule.fewer_than, rule.neighbours) for relation, rule in domain.complete.items())
    db.load_records(COMPLETENESS_RULES, rules, **COMPLETENESS_RULES.columns)


def _load_templates(db: Database, domain: Domain, templates: Sequence[Template], seed: int) -> None:
    """Create `TEMPLATES` and `PROGRAMS`. Templates that share a program are never used on the same image."""
    records = ((index, *_build_template_record(template, domain)) for index, template in enumerate(templates))
    db.load_records("template_records", records, **_TEMPLATE_RECORD_COLUMNS)
    db.create_table_as(
        TEMPLATES,
        """SELECT *, normalize_name(fixed_value) AS fixed_value_key,
                  first(template_index) OVER (
                      PARTITION BY kind, relation, direction, is_against_anchor
                      ORDER BY coalesce(given_relation, fixed_value) IS NOT NULL, template_index) AS program_index
           FROM template_records""",
    )
    # Counts share a quota group with multi-hop questions, because "Where was the director born?" reveals that there is
    # one director.
    db.create_table_as(
        PROGRAMS,
        """SELECT program_index, template_id, kind, relation, first_relation, topic, direction, is_against_anchor,
                  list_contains($paired_kinds, kind) AS is_paired,
                  seeded_hash($seed, 'program|' || template_id) AS salt,
                  dense_rank() OVER (ORDER BY first_relation, kind IN ('count', 'multi_hop'))::INTEGER AS quota_group
           FROM templates WHERE template_index = program_index""",
        paired_kinds=PAIRED_KINDS,
        seed=seed,
    )


def _build_template_record(template: Template, domain: Domain) -> tuple[object, ...]:
    """Return the values of `_TEMPLATE_RECORD_COLUMNS` after `template_index`."""
    program = template.build_program(domain)
    first_relation = program.path[0] if program.relation else NAME_RELATION
    return (
        template.id,
        program.kind,
        program.relation or NAME_RELATION,
        first_relation,
        domain.get_topic(first_relation),
        template.get_answer_type(domain),
        program.to_json(),
        template.given,
        template.value,
        template.direction,
        template.against == "anchor",
    )


def _load_wordings(db: Database, domain: Domain, templates: Sequence[Template]) -> None:
    """Create `WORDINGS` and `WORDING_PHRASES`."""
    load_wordings(db, domain, templates, output_table="wording_records")
    db.create_table_as(
        WORDINGS,
        """SELECT wording_records.* EXCLUDE (program_json), program_index, given_relation, fixed_value_key
           FROM wording_records JOIN templates USING (template_index)""",
    )
    # The other wordings are checked later, after their slot is filled.
    text_keys = db.fetch_all(
        """SELECT program_index, normalize_name(before) FROM wordings JOIN programs USING (program_index)
           WHERE NOT is_paired AND given_relation IS NULL"""
    )
    phrases = {(program_index, phrase) for program_index, key in text_keys for phrase in _iterate_phrases(key)}
    db.load_records(WORDING_PHRASES, phrases, **WORDING_PHRASES.columns)


def _iterate_phrases(text_key: str) -> Iterator[str]:
    """Yield every sequence of consecutive words, so that an equality join finds the names that a wording contains."""
    words = text_key.split()
    return (" ".join(words[start:end]) for end in range(len(words) + 1) for start in range(end))


def _load_paths(db: Database, domain: Domain, templates: Sequence[Template]) -> None:
    paths = {template.path for template in templates if template.path}
    paths |= {(relation,) for relation in (*domain.exclusive, *domain.exclusive_relations)}
    records = (("/".join(path), path, domain.relations[path[-1]].single, domain.get_topic(path[0])) for path in paths)
    db.load_records(PATHS, records, **PATHS.columns)
