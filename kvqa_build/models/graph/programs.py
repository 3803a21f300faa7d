"""The programs that `ggnn` chooses from. A program applies an operation to the values at the end of a relation path."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kvqa_build.models.types import KnowledgeGraph, LabeledExample, RelationPath

IDENTIFY = "identify"  # Return the anchor's name.
ASK = "ask"  # Return one of the values.
COUNT = "count"  # Return the number of values.
VERIFY = "verify"  # Return whether the question names one of the values.
BELOW = "below"  # Return whether the value is less than a number in the question, or than another anchor's value.
ABOVE = "above"  # Return whether it is greater.
OPERATIONS = (IDENTIFY, ASK, COUNT, VERIFY, BELOW, ABOVE)

_OPERATIONS_BY_KIND = {"identify": (IDENTIFY,), "count": (COUNT,), "yes_no": (VERIFY,), "compare": (BELOW, ABOVE)}
_MAX_SAMPLED_ANCHORS = 5000


class GgnnProgram(NamedTuple):
    operation: str
    path: RelationPath

    def is_consistent_with(self, example: LabeledExample) -> bool:
        """An imported question may have no path. It is then consistent with every path, and only its answer counts."""
        return self.operation in _get_operations(example.kind) and example.path in ((), self.path)


def list_programs(knowledge_graph: KnowledgeGraph, examples: Iterable[LabeledExample]) -> list[GgnnProgram]:
    """Return the programs that the KB allows within two hops of an anchor, and any others that `examples` use."""
    programs = {GgnnProgram(IDENTIFY, ())}
    anchor_ids = [node_id for node_id, node in knowledge_graph.nodes.items() if node.is_anchor]
    stride = len(anchor_ids) // _MAX_SAMPLED_ANCHORS + 1
    for anchor_id in anchor_ids[::stride]:
        for fact in knowledge_graph.get_facts(anchor_id):
            comparisons = (BELOW, ABOVE) if knowledge_graph.nodes[fact.tail].number is not None else ()
            for operation in (ASK, COUNT, VERIFY, *comparisons):
                programs.add(GgnnProgram(operation, (fact.relation,)))
            for second_fact in knowledge_graph.get_facts(fact.tail):
                programs.add(GgnnProgram(ASK, (fact.relation, second_fact.relation)))
    relations = set(knowledge_graph.relations)
    for example in examples:
        if example.path and relations.issuperset(example.path):
            programs.update(GgnnProgram(operation, example.path) for operation in _get_operations(example.kind))
    return sorted(programs)


def index_paths(programs: Sequence[GgnnProgram]) -> dict[RelationPath, int]:
    """Assign an index to each distinct path of `programs`."""
    return {path: index for index, path in enumerate(sorted({program.path for program in programs}))}


def _get_operations(question_kind: str) -> tuple[str, ...]:
    return _OPERATIONS_BY_KIND.get(question_kind, (ASK,))
