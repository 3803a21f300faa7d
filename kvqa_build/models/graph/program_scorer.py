"""Score the programs of `ggnn` from the question text alone. A frozen text encoder generalizes to unseen wordings."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from kvqa_build.domain.english import AUXILIARIES, COMPARATIVES
from kvqa_build.models.graph.mentions import ParsedQuestion
from kvqa_build.models.graph.programs import ASK, COUNT, IDENTIFY, OPERATIONS, GgnnProgram
from kvqa_build.models.training.base import ModelContext
from kvqa_build.models.training.features import FeatureCache, FloatArray
from kvqa_build.models.types import RelationPath

_WORD = re.compile(r"\w+")
_FOCUS_NOUN = re.compile(rf"\b(?:which|what)\s+(?!(?:{AUXILIARIES})\b)(\w+)")  # "film" in "which film"
_YES_NO_QUESTION = re.compile(rf"(?!.*\b(?:who|what|which|when|where|how)\b)(?:{AUXILIARIES})\b")

# The hand-crafted features of a question and a program, each with its initial weight. A similarity is a cosine.
_INITIAL_FEATURE_WEIGHTS = {
    "path_similarity": 1,  # between the question and the program's path
    "first_relation_similarity": 1,  # between the path's first relation and the most similar word of the question
    "last_relation_similarity": 1,  # the same for the last relation, minus 0.5; only for a multi-hop path
    "focus_similarity": 1,  # between the focus noun and what an open program returns
    "has_comparative": 1,  # for a comparison: 1 if the question has a comparative of its direction, otherwise -1
    "form_mismatch": 2,  # -1 for an open program if the question asks for Yes or No
    "names_value": 0,  # whether the question names a value of the path's last relation
    "names_operand": 0,  # whether the question has a number or an anchor to compare with
    "is_multi_hop": 0,
}

# The inputs are unit vectors. Without these factors, weights that start at zero would learn slowly.
_TOKEN_SCALE, _SENTENCE_SCALE, _FOCUS_SCALE = 8, 4, 2
_SHARED_FEATURE_SCALE, _OPERATION_FEATURE_SCALE = 5, 3


class EncodedQuestion(NamedTuple):
    token_features: FeatureCache  # shared by all questions
    pattern: str  # the question's key in `token_features`
    focus_vector: FloatArray  # [text_feature_size]: the embedding of the focus noun, or zeros if there is none
    program_features: FloatArray  # [program, feature], in the order of `_INITIAL_FEATURE_WEIGHTS`


class ProgramScorer(nn.Module):
    """Scores a program as the sum of its components: its operation, its path length and its relations.

    What the model learns about "director" and about "born" therefore also applies to the path that has both.
    """

    component_matrix: Tensor  # [component, program]: 1 if the program has the component
    operation_indices: Tensor  # [program]

    def __init__(self, programs: Sequence[GgnnProgram], text_feature_size: int, dropout: float) -> None:
        super().__init__()
        components_by_program = [_list_components(program) for program in programs]
        component_names = sorted(set().union(*components_by_program))
        matrix = [[float(name in components) for components in components_by_program] for name in component_names]
        operation_indices = [OPERATIONS.index(program.operation) for program in programs]
        self.register_buffer("component_matrix", torch.tensor(matrix), persistent=False)
        self.register_buffer("operation_indices", torch.tensor(operation_indices), persistent=False)
        self.dropout = nn.Dropout(dropout)
        self.sentence_weights = nn.Parameter(torch.zeros(text_feature_size, len(component_names)))
        self.token_weights = nn.Parameter(torch.zeros(text_feature_size, len(component_names)))
        self.focus_weights = nn.Parameter(torch.zeros(text_feature_size, len(component_names)))
        initial_weights = list(_INITIAL_FEATURE_WEIGHTS.values())
        self.operation_feature_weights = nn.Parameter(torch.zeros(len(OPERATIONS), len(initial_weights)))
        self.shared_feature_weights = nn.Parameter(torch.tensor(initial_weights, dtype=torch.float32))

    def forward(self, batch: Sequence[EncodedQuestion]) -> Tensor:
        """Return logits [batch, program]."""
        token_arrays = batch[0].token_features.read_arrays([question.pattern for question in batch])
        sequences = [torch.from_numpy(array.astype(np.float32)) for array in token_arrays]
        tokens = pad_sequence(sequences, batch_first=True).to(self.component_matrix.device)
        focus_vectors = torch.as_tensor(np.stack([question.focus_vector for question in batch])).to(tokens)
        features = torch.as_tensor(np.stack([question.program_features for question in batch])).to(tokens)
        token_mask = tokens.any(-1, keepdim=True)
        tokens = self.dropout(normalize(tokens, dim=-1))

        token_logits = (_TOKEN_SCALE * tokens @ self.token_weights).masked_fill(~token_mask, -torch.inf)
        pooled_token_logits = token_logits.logsumexp(1) - token_mask.sum(1).log()  # a smooth maximum over the tokens
        component_logits = (
            pooled_token_logits
            + _SENTENCE_SCALE * normalize(tokens.sum(1)) @ self.sentence_weights
            + _FOCUS_SCALE * self.dropout(focus_vectors) @ self.focus_weights
        )
        feature_weights = (
            _SHARED_FEATURE_SCALE * self.shared_feature_weights
            + _OPERATION_FEATURE_SCALE * self.operation_feature_weights[self.operation_indices]
        )
        logits: Tensor = component_logits @ self.component_matrix + (features * feature_weights).sum(-1)
        return logits.float()


def encode_questions(
    context: ModelContext, programs: Sequence[GgnnProgram], parsed_questions: Sequence[ParsedQuestion]
) -> list[EncodedQuestion]:
    patterns = sorted({parsed.pattern for parsed in parsed_questions})
    token_features = context.features.cache_token_features(patterns)
    features_by_pattern = dict(zip(patterns, _compute_pattern_features(context, programs, patterns), strict=True))
    encoded_questions = []
    for parsed in parsed_questions:
        focus_vector, pattern_features = features_by_pattern[parsed.pattern]
        relations_with_named_value = {
            relation
            for relation, tails in context.knowledge_graph.tails_by_relation.items()
            if not tails.isdisjoint(parsed.named_node_ids)
        }
        features = pattern_features | {
            "names_value": [not relations_with_named_value.isdisjoint(program.path[-1:]) for program in programs],
            "names_operand": [parsed.number is not None or bool(parsed.anchor_ids)] * len(programs),
        }
        program_features = np.array([features[name] for name in _INITIAL_FEATURE_WEIGHTS], np.float32).T
        encoded_questions.append(EncodedQuestion(token_features, parsed.pattern, focus_vector, program_features))
    return encoded_questions


def _compute_pattern_features(
    context: ModelContext, programs: Sequence[GgnnProgram], patterns: Sequence[str]
) -> Iterator[tuple[FloatArray, dict[str, Any]]]:
    """Yield each pattern's focus vector, and the features [program] that do not depend on the names in a question."""
    embed_sentences = context.features.embed_sentences
    anchor_type = next((node.type for node in context.knowledge_graph.nodes.values() if node.is_anchor), "name")
    path_vectors = embed_sentences([_describe_path(program.path) for program in programs])
    first_relation_vectors = embed_sentences([_describe_path(program.path[:1]) for program in programs])
    last_relation_vectors = embed_sentences([_describe_path(program.path[-1:]) for program in programs])
    is_identify = [[program.operation == IDENTIFY] for program in programs]
    result_vectors = np.where(is_identify, embed_sentences([anchor_type]), last_relation_vectors)
    is_multi_hop = np.array([len(program.path) > 1 for program in programs])
    is_open = np.array([program.operation in (ASK, IDENTIFY, COUNT) for program in programs])

    lowercase_patterns = [pattern.lower() for pattern in patterns]
    vocabulary = sorted(set(_WORD.findall(" ".join(lowercase_patterns))))
    vectors_by_word = dict(zip(vocabulary, embed_sentences(vocabulary), strict=True))
    for text, sentence_vector in zip(lowercase_patterns, embed_sentences(patterns), strict=True):
        word_vectors = np.stack([vectors_by_word[word] for word in _WORD.findall(text)] or [sentence_vector])
        focus_match = _FOCUS_NOUN.search(text)
        focus_vector = vectors_by_word[focus_match[1]] if focus_match else np.zeros_like(sentence_vector)
        # A text encoder gives antonyms similar vectors, and a dataset has too few comparisons to learn the difference.
        comparative_signs: dict[str, int] = {
            operation: 1 if comparative.search(text) else -1 for operation, comparative in COMPARATIVES.items()
        }
        features = {
            "path_similarity": path_vectors @ sentence_vector,
            "first_relation_similarity": (first_relation_vectors @ word_vectors.T).max(1),
            "last_relation_similarity": ((last_relation_vectors @ word_vectors.T).max(1) - 0.5) * is_multi_hop,
            "focus_similarity": result_vectors @ focus_vector * is_open,
            "has_comparative": [comparative_signs.get(program.operation, 0) for program in programs],
            "form_mismatch": np.where(is_open, -1 if _YES_NO_QUESTION.match(text) else 0, 0),
            "is_multi_hop": is_multi_hop,
        }
        yield focus_vector, features


def _describe_path(path: RelationPath) -> str:
    """Return text such as "birth date of director". Its embedding also represents paths unseen in training."""
    return " of ".join(relation.replace("_", " ") for relation in reversed(path)) or "name"


def _list_components(program: GgnnProgram) -> set[str]:
    positioned_relations = (f"{hop} {relation}" for hop, relation in enumerate(program.path))
    return {program.operation, f"length {len(program.path)}", *program.path, *positioned_relations}
