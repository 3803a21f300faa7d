"""The `rdf` format: the KB as N-Triples, and each question with its program as a SPARQL query.

`kvqa_build.knowledge.rdf` imports rdflib, which is slow, so each function imports it only when it is called.
"""

from functools import cache
from pathlib import Path

import msgspec

from kvqa_build.domain.programs import Program
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.export.formats.base import ExportFormat
from kvqa_build.export.release import Release

_GRAPH_FILE = "kb.nt"
_QUESTIONS_FILE = "questions.jsonl"
_GRAPH_SUFFIXES = (".nt", ".ttl")  # N-Triples is a subset of Turtle.
_QUESTION_FIELDS = ("question_id", "split", "anchor_id", "image_id", "question", "answers")
_SORT_MEMORY_BYTES = 1_500_000_000  # Sorting millions of triples needs this much, even though it spills to disk.


class RdfExportFormat(ExportFormat):
    output_names = (_GRAPH_FILE, _QUESTIONS_FILE)
    has_images = False

    def get_output_paths(self, output_path: Path) -> dict[str, Path]:
        """`output_path` is either a directory or the path of the graph file."""
        if output_path.suffix.lower() in _GRAPH_SUFFIXES and not output_path.is_dir():
            return {_GRAPH_FILE: output_path, _QUESTIONS_FILE: output_path.with_suffix(f".{_QUESTIONS_FILE}")}
        return super().get_output_paths(output_path)

    def write_files(self, workspace: Workspace, release: Release, output_directory: Path) -> dict[str, int]:
        triple_count = _write_graph(workspace.db, release.domain, output_directory / _GRAPH_FILE)
        _write_questions(workspace.db, release.domain, output_directory / _QUESTIONS_FILE)
        return {"triples": triple_count}


def _write_graph(db: Database, domain: Domain, path: Path) -> int:
    """Return the number of triples."""
    from kvqa_build.knowledge.rdf.triples import write_all_triples

    db.execute("SET threads = 1")
    db.set_memory_limit(_SORT_MEMORY_BYTES)
    return write_all_triples(db, domain, path)


def _write_questions(db: Database, domain: Domain, path: Path) -> None:
    from kvqa_build.knowledge.rdf.sparql import ProgramQuery, strip_slot_value

    @cache
    def compile_program(base_program: Program) -> ProgramQuery:
        return ProgramQuery(base_program, domain)

    decoder = msgspec.json.Decoder(Program)
    encoder = msgspec.json.Encoder()
    rows = db.iterate_rows(
        f"SELECT {', '.join(_QUESTION_FIELDS)}, program FROM exported_questions ORDER BY anchor_id, question_id"
    )
    with path.open("wb") as file:
        for *values, program_json in rows:
            record = dict(zip(_QUESTION_FIELDS, values, strict=True))
            record["sparql"] = None
            if program_json:  # An imported question has no program.
                program = decoder.decode(program_json)
                query = compile_program(strip_slot_value(program))
                record["sparql"] = query.build_single_query(record["anchor_id"], program)
            file.write(encoder.encode(record) + b"\n")
