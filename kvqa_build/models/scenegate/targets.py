"""The training targets of SceneGATE's decoder.

At each step, the decoder selects an output id. The ids below the vocabulary size are vocabulary words, and the
following ids are the nodes of the scene.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import NamedTuple

from kvqa_build.knowledge.normalization import normalize_name
from kvqa_build.metrics.soft_accuracy import ANNOTATOR_COUNT, compute_soft_accuracy
from kvqa_build.models.types import LabeledExample

END_ID, START_ID = 0, 1
SPECIAL_TOKENS = ["</s>", "<s>"]

OutputIdsByKey = Mapping[str, Sequence[int]]


class TargetLattice(NamedTuple):
    """All sequences of output ids that produce one answer. A position is a character offset in the answer's key."""

    score: float
    transitions: Mapping[int, Mapping[int, int]]  # position -> output id -> next position


class TargetSequence(NamedTuple):
    """One path through a `TargetLattice`, for teacher forcing. Each list has one item per decoding step."""

    previous_ids: list[int]  # the decoder's input
    target_scores: list[dict[int, float]]  # the score of each correct output id


def compute_text_key(text: str) -> str:
    """Return `text` without case, accents, spaces and punctuation, all of which scoring also ignores."""
    return normalize_name(text).replace(" ", "")


def group_output_ids(texts: Iterable[str], first_id: int) -> OutputIdsByKey:
    """Assign consecutive output ids to `texts`, starting at `first_id`, and group them by text key."""
    ids_by_key = defaultdict(list)
    for output_id, text in enumerate(texts, first_id):
        ids_by_key[compute_text_key(text)].append(output_id)
    return dict(ids_by_key)


def build_answer_vocabulary(examples: Iterable[LabeledExample], max_words: int) -> list[str]:
    """Return the special tokens, and the answer words that at least two images need but do not have as OCR tokens.

    With rarer words, the model would memorize individual images. Each word has its most frequent spelling.
    """
    images_by_key = defaultdict(set)
    spelling_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        image_context = example.model_input.image_context
        ocr_keys = {compute_text_key(word.text) for word in image_context.words}
        for word in " ".join(example.answers).split():
            if (key := compute_text_key(word)) and key not in ocr_keys:
                images_by_key[key].add(image_context)
                spelling_counts[key][word] += 1
    keys = [key for key, images in images_by_key.items() if len(images) > 1]
    keys.sort(key=lambda key: (-len(images_by_key[key]), key))
    return SPECIAL_TOKENS + [spelling_counts[key].most_common(1)[0][0] for key in keys[:max_words]]


def compute_answer_scores(answers: Sequence[str]) -> dict[str, float]:
    """Ten answers with repetitions are annotators' votes, and get TextVQA's soft accuracy. Any others score 1."""
    vote_counts = Counter(answers)
    if len(answers) != ANNOTATOR_COUNT or len(vote_counts) == ANNOTATOR_COUNT:
        return dict.fromkeys(vote_counts, 1.0)
    return {answer: compute_soft_accuracy(vote_count) for answer, vote_count in vote_counts.items()}


def build_target_lattice(
    answer: str, score: float, *, vocabulary_ids: OutputIdsByKey, ocr_ids: OutputIdsByKey, max_steps: int
) -> TargetLattice | None:
    """Return None if the decoder cannot produce `answer` in `max_steps` steps.

    A vocabulary word must match a complete word of the answer. An OCR token may match any substring, because OCR
    joins and splits words.
    """
    word_keys = [key for word in answer.split() if (key := compute_text_key(word))]
    answer_key = "".join(word_keys)
    vocabulary_transitions = {}
    position = 0
    for key in word_keys:
        vocabulary_transitions[position] = dict.fromkeys(vocabulary_ids.get(key, ()), position + len(key))
        position += len(key)

    # Work backwards, in order to keep only the transitions from which the end of the answer is reachable.
    transitions = {}
    min_remaining_steps = {len(answer_key): 0}
    for position in reversed(range(len(answer_key))):
        ocr_transitions = {
            output_id: position + len(key)
            for key, output_ids in ocr_ids.items()
            if answer_key.startswith(key, position)
            for output_id in output_ids
        }
        candidates = vocabulary_transitions.get(position, {}) | ocr_transitions
        if reachable := {output_id: end for output_id, end in candidates.items() if end in min_remaining_steps}:
            transitions[position] = reachable
            min_remaining_steps[position] = 1 + min(min_remaining_steps[end] for end in reachable.values())
    if 0 not in transitions or min_remaining_steps[0] > max_steps:
        return None
    return TargetLattice(score, transitions)


def sample_target_sequence(lattices: Sequence[TargetLattice], max_steps: int, rng: Random) -> TargetSequence:
    """Sample an answer in proportion to its score, and then a path through its lattice.

    At the first step, the beginning of any answer is a target. At later steps, only the sampled answer is.
    """
    transitions = rng.choices(lattices, [lattice.score for lattice in lattices])[0].transitions
    previous_ids, target_scores, position = [START_ID], [], 0
    while position in transitions:
        target_scores.append(dict.fromkeys(transitions[position], 1.0))
        output_id, position = rng.choice(list(transitions[position].items()))
        previous_ids.append(output_id)
    # In this order, an id that begins several answers gets the highest of their scores.
    ascending_lattices = sorted(lattices, key=lambda lattice: lattice.score)
    target_scores[0] = {
        output_id: lattice.score for lattice in ascending_lattices for output_id in lattice.transitions[0]
    }
    target_scores.append({END_ID: 1.0})
    return TargetSequence(previous_ids[:max_steps], target_scores[:max_steps])
