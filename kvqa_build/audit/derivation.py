"""Derive answers independently of the question generator: Oxigraph runs each program as SPARQL on the KB as RDF.

This module imports rdflib, which is slow, so import it only where it is used.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
from pyoxigraph import RdfFormat, Store

from kvqa_build.domain.programs import Program
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.engine.workspace import Workspace
from kvqa_build.knowledge.rdf.sparql import ProgramQuery, strip_slot_value
from kvqa_build.knowledge.rdf.triples import write_reachable_triples

_QUESTIONS_PER_QUERY = 5_000
_VALID_PATH_LENGTHS = {"identify": (0, 1), "verify": (1,), "count": (1,)}  # by operation
_DEFAULT_VALID_PATH_LENGTHS = range(1, 100)


class _ProgramRow(NamedTuple):
    row_index: int
    anchor_id: str
    program: Program


def derive_answers(workspace: Workspace, domain: Domain, *, programs_table: TableName, output_table: TableName) -> None:
    """Create `output_table(row_index, answer)` from `programs_table(row_index, anchor_id, program)`.

    A program that is invalid, or whose result the KB does not determine, gets no answer.
    """
    rows_by_base_program = _group_by_base_program(workspace.db, domain, programs_table)
    store = _load_triple_store(workspace, domain, programs_table, rows_by_base_program.keys())
    answers = _run_queries(store, domain, rows_by_base_program)
    workspace.db.load_records(output_table, answers, row_index="BIGINT", answer="VARCHAR")


def _group_by_base_program(db: Database, domain: Domain, programs_table: TableName) -> dict[Program, list[_ProgramRow]]:
    """Group the valid programs that differ only in their slot value, because one query can answer all of them."""
    parsed_programs: dict[str, Program | None] = {}
    groups: dict[Program, list[_ProgramRow]] = defaultdict(list)
    rows = db.iterate_rows(f"SELECT row_index, anchor_id, program FROM {programs_table}")
    for row_index, anchor_id, program_json in rows:
        if program_json not in parsed_programs:
            parsed_programs[program_json] = _parse_program(program_json, domain)
        if program := parsed_programs[program_json]:
            groups[strip_slot_value(program)].append(_ProgramRow(row_index, anchor_id, program))
    return groups


def _parse_program(program_json: str, domain: Domain) -> Program | None:
    """Return None if the program is malformed, or if its path is not valid for its operation and the domain."""
    try:
        program = msgspec.json.decode(program_json, type=Program)
    except msgspec.DecodeError:
        return None
    has_valid_length = len(program.path) in _VALID_PATH_LENGTHS.get(program.op, _DEFAULT_VALID_PATH_LENGTHS)
    return program if has_valid_length and domain.relations.keys() >= set(program.path) else None


def _load_triple_store(
    workspace: Workspace, domain: Domain, programs_table: TableName, base_programs: Collection[Program]
) -> Store:
    """Load the triples that the programs can reach from their anchors and slot entities."""
    path_relations = (relation for program in base_programs for relation in program.path)
    relations = sorted({*domain.broader, *domain.exclusive, *path_relations})
    start_entities = f"""(SELECT anchor_id FROM {programs_table}
                          UNION SELECT program ->> 'entity' FROM {programs_table}
                                WHERE contains(program, 'entity') AND json_valid(program))"""
    triples_path = workspace.temp_directory / "kb.nt"
    write_reachable_triples(workspace.db, domain, triples_path, start_entities, relations)
    store = Store()
    store.bulk_load(path=triples_path, format=RdfFormat.N_TRIPLES, lenient=True)
    return store


def _run_queries(
    store: Store, domain: Domain, rows_by_base_program: Mapping[Program, list[_ProgramRow]]
) -> Iterator[tuple[int, str]]:
    """Yield (row_index, answer) for each answer."""
    for base_program, rows in rows_by_base_program.items():
        query = ProgramQuery(base_program, domain)
        for start in range(0, len(rows), _QUESTIONS_PER_QUERY):
            solutions: Any = store.query(query.build_batch_query(rows[start : start + _QUESTIONS_PER_QUERY]))
            for row_index, answer in solutions:
                if answer is not None:
                    yield int(row_index.value), answer.value
