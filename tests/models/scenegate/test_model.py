"""Training SceneGATE on synthetic book covers, on each device. No pretrained network is needed."""

from random import Random

import torch
from msgspec.structs import replace

from kvqa_build.models.scenegate.model import SceneGate, SceneGateKb
from kvqa_build.models.training.trainer import TrainingJob, predict_in_batches, train_model
from kvqa_build.models.types import (
    Fact,
    ImageContext,
    ImageFile,
    KnowledgeGraph,
    LabeledExample,
    ModelInput,
    Node,
    Proposal,
)
from kvqa_build.ocr.words import Word
from kvqa_build.progress import Progress
from tests.support.scenegate import make_fake_context, make_random_word


def make_cover_words(lines, title_line):
    """Lay out `lines` of text from top to bottom, with the title in a larger size."""
    words = []
    for line, texts in enumerate(lines):
        size = 0.2 if line == title_line else 0.05
        for index, text in enumerate(texts):
            left, top = index / 2, line / 3
            words.append(Word(text, line, left, top, left + 0.4, top + size, size))
    return tuple(words)


def make_book_examples(book_count):
    """Return a context, and a title question and an author question for each book.

    The title is on the cover, and the author only in the KB. All words are random, so they cannot be memorized.
    """
    rng, nodes, facts, examples = Random(0), {}, [], []
    for index in range(book_count):
        book_id, author_id = f"book{index}", f"author{index}"
        title_line = rng.randrange(3)
        lines = [[make_random_word(rng).upper() for _ in range(rng.randint(1, 2))] for _ in range(3)]
        title = " ".join(lines[title_line])
        author = f"{make_random_word(rng)} {make_random_word(rng)}".title()
        nodes[book_id] = Node(title, "book", is_anchor=True)
        nodes[author_id] = Node(author, "person")
        facts.append(Fact(f"fact{index}", book_id, "author", author_id))
        cover = ImageContext(
            ImageFile(book_id, None), make_cover_words(lines, title_line), links=(Proposal(book_id, 1),)
        )
        examples.append(LabeledExample(ModelInput("Which book is this?", (), cover), (title,), kind="identify"))
        examples.append(LabeledExample(ModelInput("Who wrote it?", (), cover), (author,), path=("author",)))
    return make_fake_context(KnowledgeGraph(nodes, facts, {})), examples


def train_and_predict(model_class, device, steps):
    """Train on 200 books. Return the predictions for 40 other books, and whether each one is correct."""
    context, examples = make_book_examples(240)
    train_examples, test_examples = examples[:400], examples[400:]
    torch.manual_seed(0)
    defaults = model_class.SETTINGS_BY_SIZE["small"]
    settings = replace(defaults, width=48, objects=1, steps=steps, batch=16, rate=3e-3, decay_at=(0.8,))
    model = model_class.from_training_data(settings, context, train_examples, [])
    job = TrainingJob(model, model.encode_training_examples(context, train_examples), validation_pairs=[], seed=0)
    train_model(job, device, Progress())
    test_inputs = model.encode_inputs(context, [example.model_input for example in test_examples])
    predictions = predict_in_batches(model, test_inputs)
    is_correct = [
        prediction.text in example.answers for prediction, example in zip(predictions, test_examples, strict=True)
    ]
    return predictions, is_correct


def test_scenegate_learns_to_copy_unseen_titles_verbatim(device):
    _, is_correct = train_and_predict(SceneGate, device, steps=150)
    is_title_correct, is_author_correct = is_correct[0::2], is_correct[1::2]
    assert sum(is_title_correct) >= 36
    assert not any(is_author_correct)


def test_scenegate_kb_learns_to_copy_unseen_facts(device):
    predictions, is_correct = train_and_predict(SceneGateKb, device, steps=80)
    assert sum(is_correct) >= 76
    assert [
        (prediction.anchor_id, prediction.fact_ids, prediction.retrieved_fact_ids) for prediction in predictions[:2]
    ] == [
        ("book200", (), ("fact200",)),
        ("book200", ("fact200",), ("fact200",)),
    ]
