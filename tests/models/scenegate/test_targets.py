"""The answer vocabulary and the decoder's training targets."""

from random import Random

import pytest

from kvqa_build.models.scenegate.targets import (
    END_ID,
    SPECIAL_TOKENS,
    START_ID,
    build_answer_vocabulary,
    build_target_lattice,
    compute_answer_scores,
    group_output_ids,
    sample_target_sequence,
)
from kvqa_build.models.types import ImageContext, ImageFile, LabeledExample, ModelInput
from tests.support.scenegate import make_ocr_word


def build_ocr_lattice(answer, ocr_tokens, score=1, max_steps=12):
    """The vocabulary is empty, and the output ids of `ocr_tokens` start at 5."""
    ocr_ids = group_output_ids(ocr_tokens, first_id=5)
    return build_target_lattice(answer, score, vocabulary_ids={}, ocr_ids=ocr_ids, max_steps=max_steps)


def sample_distinct_sequences(lattices, max_steps=12):
    """Return the sampled sequences, keyed by the decoder's inputs after `START_ID`."""
    sequences = [sample_target_sequence(lattices, max_steps, Random(seed)) for seed in range(60)]
    return {tuple(sequence.previous_ids[1:]): sequence for sequence in sequences}


def test_lattice_has_every_sequence_that_completes_answer():
    lattice = build_target_lattice(
        "The Hero of",
        score=1,
        vocabulary_ids=group_output_ids(["the", "ero"], first_id=2),
        ocr_ids=group_output_ids(["THE", "TheHéro", "hero,", "of", "H", "Theh"], first_id=10),
        max_steps=12,
    )
    sequences = sample_distinct_sequences([lattice])
    assert set(sequences) == {(2, 12, 13), (10, 12, 13), (11, 13)}
    assert sequences[11, 13] == ([START_ID, 11, 13], [{2: 1, 10: 1, 11: 1}, {13: 1}, {END_ID: 1}])


@pytest.mark.parametrize(("answer", "max_steps"), [("one three", 12), ("?", 12), ("one two one", 2)])
def test_unreachable_answer_has_no_lattice(answer, max_steps):
    assert build_ocr_lattice(answer, ["one", "two"], max_steps=max_steps) is None


def test_answer_that_uses_all_steps_has_no_end_token():
    lattice = build_ocr_lattice("a b", ["a", "b"], max_steps=2)
    assert sample_distinct_sequences([lattice], max_steps=2) == {(5,): ([START_ID, 5], [{5: 1}, {6: 1}])}


def test_annotator_votes_give_soft_targets_at_first_step():
    scores = compute_answer_scores(["a b"] * 4 + ["a"] * 3 + ["c"] * 2 + ["d"])
    assert scores == pytest.approx({"a b": 1, "a": 0.9, "c": 0.6, "d": 0.3})
    lattices = [build_ocr_lattice(answer, ["a", "b", "c", "d"], score) for answer, score in scores.items()]
    sequences = sample_distinct_sequences(lattices)
    assert set(sequences) == {(5, 6), (5,), (7,), (8,)}
    assert sequences[(7,)].target_scores == [pytest.approx({5: 1, 7: 0.6, 8: 0.3}), {END_ID: 1}]


@pytest.mark.parametrize("answers", [list("abcdefghij"), ["a", "b"]])
def test_distinct_correct_answers_each_score_1(answers):
    assert set(compute_answer_scores(answers).values()) == {1}


def test_vocabulary_has_words_that_several_images_need_but_lack():
    def make_example(image_hash, ocr_text, answer):
        image_context = ImageContext(ImageFile(image_hash, None), (make_ocr_word(ocr_text),))
        return LabeledExample(ModelInput("?", (), image_context), (answer,))

    examples = [
        make_example("a", "DUNE", "Dune Drama"),
        make_example("b", "dune", "Dune Drama"),
        make_example("c", "x", "Rare"),
        make_example("c", "x", "Rare"),
    ]
    assert build_answer_vocabulary(examples, max_words=10) == [*SPECIAL_TOKENS, "Drama"]
