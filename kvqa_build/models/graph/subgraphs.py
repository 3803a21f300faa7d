"""Build the graph inputs of `ggnn`: the facts around each linked anchor, with node features for one question."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kvqa_build.models.graph.graphs import FactGraph, IndexArray
from kvqa_build.models.graph.mentions import ParsedQuestion
from kvqa_build.models.graph.programs import ABOVE, ASK, BELOW, COUNT, IDENTIFY, GgnnProgram, index_paths
from kvqa_build.models.training.base import ModelContext
from kvqa_build.models.training.features import FloatArray
from kvqa_build.models.types import NO, YES, Fact, FactChain, ModelInput, Proposal

# The columns of the node features:
#   0  whether the node is the anchor
#   1  whether the question names it
#   2  whether the question contains its name, possibly inside a longer name
#   3  the fraction of the words of its label whose stem occurs in the question
#   4  twice the cosine between its label and the question
#   5  whether that cosine is the highest among all values of the relation
#   6  a soft version of column 5
NODE_FEATURE_SIZE = 7
IS_NAMED_COLUMN = 1
_FIRST_SIMILARITY_COLUMN = 4
_SIMILARITY_SHARPNESS = 10

_MAX_ANCHORS = 3
_NO_ANCHOR = Proposal(entity_id="", score=1)
_MAX_CATEGORIES = 2000  # If a relation has more values, they are proper names, which a text encoder confuses.
_STEM_LENGTH = 5


class ProgramResult(NamedTuple):
    answer: str
    supporting_facts: tuple[Fact, ...]


class AnchorSubgraph(NamedTuple):
    """The facts that the programs' paths reach from one anchor. It does not depend on the question."""

    anchor_id: str | None
    graph: FactGraph
    labels: list[str]  # by node index
    fact_ids: tuple[str, ...]
    path_ends: list[dict[int, FactChain]]  # by path index: the index of each end node, with the facts that lead to it
    path_node_pairs: IndexArray  # [2, pair]: the path indices and node indices of `path_ends`


class QuestionSubgraph(NamedTuple):
    anchor_subgraph: AnchorSubgraph
    link_score: float
    node_features: FloatArray  # [node, NODE_FEATURE_SIZE]
    computed_results: dict[int, ProgramResult]  # by program index, for the programs that count or compare
    is_answerable: NDArray[np.bool_]  # [program]: whether the program has a result in this subgraph


class _Categories(NamedTuple):
    """The values of a relation that has few of them, such as the genres."""

    row_indices: dict[str, int]  # by node id
    label_vectors: FloatArray  # [row, text_feature_size]


class SubgraphBuilder:
    def __init__(self, context: ModelContext, programs: Sequence[GgnnProgram]) -> None:
        self._knowledge_graph = context.knowledge_graph
        self._programs = programs
        self._path_indices = index_paths(programs)
        self._anchor_subgraphs: dict[str, AnchorSubgraph] = {}
        self._categories_by_relation: dict[str, _Categories] = {}
        nodes = self._knowledge_graph.nodes
        for relation, tails in self._knowledge_graph.tails_by_relation.items():
            node_ids = sorted(node_id for node_id in tails if nodes[node_id].number is None)
            if 0 < len(node_ids) <= _MAX_CATEGORIES and (relation,) in self._path_indices:
                self._categories_by_relation[relation] = _Categories(
                    row_indices={node_id: index for index, node_id in enumerate(node_ids)},
                    label_vectors=context.features.embed_sentences([nodes[node_id].label for node_id in node_ids]),
                )

    def build_subgraphs(
        self, model_input: ModelInput, parsed: ParsedQuestion, question_vector: FloatArray
    ) -> list[QuestionSubgraph]:
        """Return a subgraph for each of the image's best anchors, or one empty subgraph if it has no anchor."""
        subgraphs = []
        for anchor_id, link_score in model_input.image_context.anchors[:_MAX_ANCHORS] or [_NO_ANCHOR]:
            if anchor_id not in self._anchor_subgraphs:
                self._anchor_subgraphs[anchor_id] = self._build_anchor_subgraph(anchor_id)
            subgraph = self._anchor_subgraphs[anchor_id]
            node_features = self._compute_node_features(subgraph, model_input, parsed, question_vector)
            results, is_answerable = self._evaluate_programs(subgraph, parsed)
            subgraphs.append(QuestionSubgraph(subgraph, link_score, node_features, results, is_answerable))
        return subgraphs

    def _build_anchor_subgraph(self, anchor_id: str) -> AnchorSubgraph:
        knowledge_graph = self._knowledge_graph
        chains_by_path = [
            knowledge_graph.follow_path(anchor_id, path) if anchor_id else {} for path in self._path_indices
        ]
        facts = list(dict.fromkeys(fact for chains in chains_by_path for chain in chains.values() for fact in chain))
        graph = FactGraph.from_facts(facts, knowledge_graph.relations, [anchor_id] if anchor_id else [])
        path_ends = [
            {graph.node_indices[node_id]: chain for node_id, chain in chains.items()} for chains in chains_by_path
        ]
        pairs = [(path_index, node_index) for path_index, ends in enumerate(path_ends) for node_index in ends]
        return AnchorSubgraph(
            anchor_id=anchor_id or None,
            graph=graph,
            labels=[knowledge_graph.nodes[node_id].label for node_id in graph.node_indices],
            fact_ids=tuple(fact.fact_id for fact in facts),
            path_ends=path_ends,
            path_node_pairs=np.array(pairs, np.int64).reshape(-1, 2).T,
        )

    def _compute_node_features(
        self, subgraph: AnchorSubgraph, model_input: ModelInput, parsed: ParsedQuestion, question_vector: FloatArray
    ) -> FloatArray:
        question_stems = {key[:_STEM_LENGTH] for key in model_input.word_keys}
        features = np.zeros((len(subgraph.labels), NODE_FEATURE_SIZE), np.float32)
        for (node_id, node_index), label in zip(subgraph.graph.node_indices.items(), subgraph.labels, strict=True):
            label_words = label.lower().split() or [""]
            features[node_index, :_FIRST_SIMILARITY_COLUMN] = (
                node_id == subgraph.anchor_id,
                node_id in parsed.named_node_ids or label.endswith(parsed.surnames),
                node_id in parsed.mentioned_node_ids,
                sum(word[:_STEM_LENGTH] in question_stems for word in label_words) / len(label_words),
            )
        for relation, categories in self._categories_by_relation.items():
            if not (path_ends := subgraph.path_ends[self._path_indices[(relation,)]]):
                continue
            cosines = categories.label_vectors @ question_vector
            max_cosine = cosines.max()
            for node_index, (fact,) in path_ends.items():
                if fact.tail in categories.row_indices:
                    cosine = cosines[categories.row_indices[fact.tail]]
                    features[node_index, _FIRST_SIMILARITY_COLUMN:] = (
                        2 * cosine,
                        cosine == max_cosine,
                        np.exp(_SIMILARITY_SHARPNESS * (cosine - max_cosine)),
                    )
        return features

    def _evaluate_programs(
        self, subgraph: AnchorSubgraph, parsed: ParsedQuestion
    ) -> tuple[dict[int, ProgramResult], NDArray[np.bool_]]:
        """Return the fields `computed_results` and `is_answerable`. A `VERIFY` program can always answer No."""
        results = {}
        is_answerable = np.ones(len(self._programs), np.bool_)
        for program_index, program in enumerate(self._programs):
            path_ends = subgraph.path_ends[self._path_indices[program.path]]
            if program.operation in (ASK, IDENTIFY):
                is_answerable[program_index] = bool(path_ends)
            elif program.operation in (COUNT, BELOW, ABOVE):
                if path_ends and (result := self._compute_result(program, list(path_ends.values()), parsed)):
                    results[program_index] = result
                is_answerable[program_index] = program_index in results
        return results, is_answerable

    def _compute_result(
        self, program: GgnnProgram, chains: list[FactChain], parsed: ParsedQuestion
    ) -> ProgramResult | None:
        """Count or compare exactly, so that the network does not have to learn arithmetic.

        A comparison is with the value of an anchor that the question names or, if there is none, with the number in it.
        """
        if program.operation == COUNT:
            return ProgramResult(str(len(chains)), tuple(fact for chain in chains for fact in chain))
        knowledge_graph = self._knowledge_graph
        reference_chains = (
            chain
            for anchor_id in parsed.anchor_ids
            for chain in knowledge_graph.follow_path(anchor_id, program.path).values()
        )
        reference_chain = next(reference_chains, ())
        value = knowledge_graph.nodes[chains[0][-1].tail].number
        threshold = knowledge_graph.nodes[reference_chain[-1].tail].number if reference_chain else parsed.number
        if value is None or threshold is None:
            return None
        is_true = value < threshold if program.operation == BELOW else value > threshold
        return ProgramResult(YES if is_true else NO, (*chains[0], *reference_chain))
