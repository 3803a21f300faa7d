"""Compile a program to SPARQL 1.1. The query has no solution if the knowledge base does not determine the answer.

This deliberately repeats the rules of the question generator, so that the audit can verify it independently.
The RDF export publishes these queries, so their text is part of its output.
"""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from kvqa_build.domain.programs import Program
from kvqa_build.domain.schema import Domain
from kvqa_build.knowledge.rdf.namespace import (
    LABEL,
    REGION,
    RULES_OUT,
    XSD_DECIMAL,
    XSD_INTEGER,
    format_entity,
    format_literal,
    format_predicate,
)


class _QueryBody(NamedTuple):
    answer: str  # an expression over the solutions of `pattern`
    pattern: str
    is_aggregate: bool = False


class ProgramQuery:
    """The query for all programs that differ only in their slot value. `?anchor` and `?value` select the question."""

    def __init__(self, program: Program, domain: Domain) -> None:
        self._program = program
        self._domain = domain
        self._path = "/".join(format_predicate("fact", relation) for relation in program.path)
        compilers = {
            "identify": self._compile_identify,
            "ask": self._compile_ask,
            "count": self._compile_count,
            "compare": self._compile_compare,
            "verify": self._compile_verify,
        }
        self._body = compilers[program.op]()

    def build_single_query(self, anchor_id: str, program: Program) -> str:
        """Return a query that selects each `?answer` of one question."""
        answer, pattern, is_aggregate = self._body
        group_by = " GROUP BY ?anchor" if is_aggregate else ""
        values = f"VALUES (?anchor ?value) {{ ({_format_bindings(anchor_id, program)}) }}"
        return f"SELECT DISTINCT ({answer} AS ?answer) WHERE {{ {values} {pattern} }}{group_by}"

    def build_batch_query(self, questions: Iterable[tuple[int, str, Program]]) -> str:
        """Return a query that selects (`?question`, `?answer`) for each (index, anchor_id, program) in `questions`."""
        answer, pattern, is_aggregate = self._body
        group_by = " GROUP BY ?question" if is_aggregate else ""
        rows = " ".join(f"({index} {_format_bindings(anchor_id, program)})" for index, anchor_id, program in questions)
        values = f"VALUES (?question ?anchor ?value) {{ {rows} }}"
        return f"SELECT DISTINCT ?question ({answer} AS ?answer) WHERE {{ {values} {pattern} }}{group_by}"

    def _compile_identify(self) -> _QueryBody:
        given_value = f" ?anchor {self._path} ?value ." if self._path else ""
        return _QueryBody("?label", f"?anchor {LABEL} ?label .{given_value}")

    def _compile_ask(self) -> _QueryBody:
        pattern = f"?anchor {self._path} ?it . {self._build_gap_filter()}"
        if self._program.take:
            year = 'IF(MIN(?n) > 0, STR(MIN(?n)), CONCAT(STR(1 - MIN(?n)), " BC"))'
            return _QueryBody(year, f"{pattern} BIND({self._build_number('?it')} AS ?n)", is_aggregate=True)
        if self._domain.relations[self._program.path[-1]].object:
            pattern = f"?anchor {self._path} ?it . ?it {LABEL} ?label . {self._build_gap_filter()}"
            return _QueryBody("?label", pattern)
        return _QueryBody("STR(?it)", pattern)

    def _compile_count(self) -> _QueryBody:
        pattern = f"?anchor {self._path} ?it . {self._build_gap_filter()} FILTER({self._build_complete_test()})"
        return _QueryBody("STR(COUNT(DISTINCT ?it))", pattern, is_aggregate=True)

    def _compile_compare(self) -> _QueryBody:
        operator = "<" if self._program.direction == "below" else ">"
        if self._program.entity is None:
            reference_number, reference_pattern = f"{XSD_DECIMAL}(?value)", ""
        else:
            reference_number, reference_pattern = self._build_number("?other"), f"?value {self._path} ?other ."
        pattern = (
            f"?anchor {self._path} ?it . {reference_pattern} {self._build_gap_filter()} "
            f"FILTER({self._build_complete_test()}) "
            f"BIND({self._build_number('?it')} AS ?n) BIND({reference_number} AS ?m)"
        )
        return _QueryBody(f'IF(MIN(?n) {operator} MIN(?m), "yes", "no")', pattern, is_aggregate=True)

    def _compile_verify(self) -> _QueryBody:
        (relation,) = self._program.path
        current_or_past = f"?anchor {self._path}|{format_predicate('past', relation)} ?it"
        if self._program.entity is None:
            is_true, may_be_true = self._build_literal_tests(relation, current_or_past)
        else:
            is_true, may_be_true = self._build_entity_tests(current_or_past)
        allows_no = " || ".join([self._build_complete_test(), *self._build_exclusion_tests(relation)])
        has_no_gap = f"NOT EXISTS {{ ?anchor {format_predicate('gap', relation)} ?gap }}"
        is_false = f"({allows_no}) && {has_no_gap} && !({may_be_true})"
        pattern = f'BIND(IF({is_true}, "yes", IF({is_false}, "no", "")) AS ?verdict) FILTER(?verdict != "")'
        return _QueryBody("?verdict", pattern)

    def _build_entity_tests(self, current_or_past: str) -> tuple[str, str]:
        """Return the conditions that the entity `?value` is a value of the anchor, and that it may be one."""
        overlap_tests = [
            f"?it {LABEL} ?name FILTER EXISTS {{ ?value {LABEL} ?same FILTER(LCASE(?name) = LCASE(?same)) }}",
            f"?it {REGION} ?region FILTER EXISTS {{ ?value {REGION} ?region }}",
        ]
        broader_path = "|".join(
            format_predicate(tense, relation) for relation in self._domain.broader for tense in ("fact", "past")
        )
        if broader_path:
            overlap_tests += [f"?it ({broader_path})+ ?value", f"?value ({broader_path})+ ?it"]
        # The tests are nested, so that an engine starts each path at a bound node and does not scan the graph.
        may_be_true = " || ".join(
            f"EXISTS {{ {current_or_past} FILTER EXISTS {{ {test} }} }}" for test in overlap_tests
        )
        return f"EXISTS {{ ?anchor {self._path} ?value }}", may_be_true

    def _build_literal_tests(self, relation: str, current_or_past: str) -> tuple[str, str]:
        """Return the conditions that the literal `?value` is a value of the anchor, and that it may be one."""
        if self._domain.relations[relation].literal == "text":
            actual, claimed = "STR(?it)", "?value"
        else:
            actual, claimed = self._build_number("?it"), f"{XSD_DECIMAL}(?value)"
        is_true = f"EXISTS {{ ?anchor {self._path} ?it FILTER({actual} = {claimed}) }}"
        if self._program.take:
            is_true += f" && NOT EXISTS {{ ?anchor {self._path} ?it FILTER({actual} < {claimed}) }}"
        return is_true, f"EXISTS {{ {current_or_past} FILTER({actual} = {claimed}) }}"

    def _build_number(self, variable: str) -> str:
        """Return the year of a date, or else the quantity itself."""
        if self._program.take:
            return f'{XSD_INTEGER}(REPLACE(STR({variable}), "^(-?[0-9]+).*$", "$1"))'
        return variable

    def _build_gap_filter(self) -> str:
        """Return filters that exclude an anchor with a gap at any hop of the path."""
        filters = []
        for hop, relation in enumerate(self._program.path):
            prefix = [format_predicate("fact", earlier_relation) for earlier_relation in self._program.path[:hop]]
            gap_path = "/".join([*prefix, format_predicate("gap", relation)])
            filters.append(f"FILTER NOT EXISTS {{ ?anchor {gap_path} ?gap }}")
        return " ".join(filters)

    def _build_complete_test(self) -> str:
        """Return the condition that the KB lists every value of the anchor."""
        relation = self._program.path[-1]
        if self._domain.relations[relation].single:
            return f"EXISTS {{ ?anchor {self._path} ?any }}"
        completeness = self._domain.complete.get(relation)
        if not completeness or not completeness.sources:
            return "false"
        list_size_path = "|".join(format_predicate("listed", source, relation) for source in completeness.sources)
        size_filter = f"FILTER(?size < {completeness.fewer_than}) " if completeness.fewer_than else ""
        return f"EXISTS {{ ?anchor {list_size_path} ?size {size_filter}}}"

    def _build_exclusion_tests(self, relation: str) -> list[str]:
        """Return, for each excluding relation, the condition that all its values rule out the group of `?value`."""
        if relation not in self._domain.exclusive_relations:
            return []
        tests = []
        for excluding_relation in self._domain.exclusive:
            current, past, gap, in_group = (
                format_predicate(family, excluding_relation) for family in ("fact", "past", "gap", "in")
            )
            tests.append(
                f"EXISTS {{ ?value {format_predicate('in', relation)} ?group . ?anchor {current} ?some "
                f"FILTER NOT EXISTS {{ ?anchor {gap} ?gap }} "
                f"FILTER NOT EXISTS {{ ?anchor {current}|{past} ?each "
                f"FILTER NOT EXISTS {{ ?each {in_group}/{RULES_OUT} ?group }} }} }}"
            )
        return tests


def strip_slot_value(program: Program) -> Program:
    """Return the part of `program` that all programs of one `ProgramQuery` share."""
    return msgspec.structs.replace(program, value=None, entity=program.entity and "")


def _format_bindings(anchor_id: str, program: Program) -> str:
    if program.entity is not None:
        value = format_entity(program.entity)
    else:
        value = "UNDEF" if program.value is None else format_literal(program.value)
    return f"{format_entity(anchor_id)} {value}"
