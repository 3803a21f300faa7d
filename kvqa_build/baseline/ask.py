"""The ask command: answer one question about an image that need not be part of the dataset."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kvqa_build.baseline.request import BaselineRequest
from kvqa_build.baseline.run_specs import build_run_spec
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import open_workspace
from kvqa_build.errors import KvqaError, MissingInputError
from kvqa_build.models.extra import require_models_extra
from kvqa_build.models.registry import MODELS
from kvqa_build.models.types import ImageContext, ImageFile, ModelInput, Prediction, Proposal
from kvqa_build.progress import Progress
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.image_files import open_required_image

_MAX_QUESTION_CHARACTERS = 1000


@dataclass(frozen=True)
class SupportingFact:
    fact_id: str
    subject: str  # the label of the subject entity
    relation: str
    value: str


@dataclass(frozen=True)
class AskResult:
    answer: str  # empty if the model found no answer
    anchor_id: str | None
    anchor: str | None  # the label of the anchor
    score: float | None  # the score of the link from the image to the anchor
    facts: list[SupportingFact]
    text: str  # the OCR text of the image
    model: str
    notes: list[str]


def answer_question(
    directory: DatasetDirectory,
    domain: Domain,
    request: BaselineRequest,
    image_path: Path,
    question: str,
    threads: int,
    progress: Progress,
) -> AskResult:
    model_name = request.models[0]
    if request.vlm_names or not MODELS[model_name].class_path:
        raise KvqaError(f"{model_name} is not a trained model; ask requires one such as ggnn")
    run_spec = build_run_spec(model_name, request, oracle=False)
    question = _normalize_question(question)
    if not image_path.is_file():
        raise MissingInputError(image_path)
    require_models_extra("ask")
    from kvqa_build.baseline.supervised import SUPERVISED_INPUT_TABLES, SupervisedRunner
    from kvqa_build.models.data import compute_word_keys

    with open_workspace(directory, SUPERVISED_INPUT_TABLES, threads, progress) as workspace:
        db = workspace.db
        runner = SupervisedRunner(workspace, request, [run_spec])
        model = runner.load_trained_model(run_spec)
        image_context = _read_image(directory, domain, image_path, threads)
        is_unlinked = run_spec.model.uses_kb and not image_context.links
        model_input = ModelInput(question, compute_word_keys(db, [question])[question], image_context)
        prediction = Prediction("") if is_unlinked else runner.predict_answer(model, model_input)
        anchor_id = prediction.anchor_id if run_spec.model.uses_kb else None
        anchor_label = db.fetch_scalar("SELECT min(label) FROM entities WHERE entity_id = $id", id=anchor_id)
        facts = _fetch_facts(db, prediction.fact_ids)

    # A guess can raise a test score, but it would mislead a user.
    answer = "" if prediction.is_guess else prediction.text
    notes = []
    if is_unlinked:
        notes.append("The text in the image matches no anchor in the KB.")
    elif not answer:
        notes.append("The model found no fact that answers the question.")
    anchor_scores = dict((*image_context.word_proposals, *image_context.links))
    return AskResult(
        answer=answer,
        anchor_id=anchor_id,
        anchor=anchor_label,
        score=anchor_scores.get(anchor_id or ""),
        facts=facts,
        text=" ".join(word.text for word in image_context.words),
        model=model_name,
        notes=notes,
    )


def _normalize_question(question: str) -> str:
    """Replace characters that UTF-8 cannot encode, and collapse whitespace. Raise if the result is invalid."""
    question = " ".join(question.encode(errors="replace").decode().split())
    if not any(map(str.isalnum, question)) or len(question) > _MAX_QUESTION_CHARACTERS:
        raise KvqaError(
            f"the question must have at least one word, and at most {_MAX_QUESTION_CHARACTERS:,} characters"
        )
    return question


def _read_image(directory: DatasetDirectory, domain: Domain, image_path: Path, threads: int) -> ImageContext:
    """Run OCR on the image, and link its text to the anchors of the KB."""
    from kvqa_build.linking.linker import Linker
    from kvqa_build.linking.proposals import propose_names
    from kvqa_build.models.reading.readings import read_picture
    from kvqa_build.ocr.engine import MIN_DECODED_SIDE_PIXELS

    image = open_required_image(image_path, MIN_DECODED_SIDE_PIXELS)
    linker = Linker.from_directory(directory, domain, threads)
    words, document, links = read_picture(linker, image)
    link_proposals = tuple(Proposal(link.anchor_id, link.score) for link in links)
    name_matches = propose_names(linker.lexicon.names, document)
    word_proposals = tuple(Proposal(anchor_id, match.similarity) for anchor_id, match in name_matches.items())
    return ImageContext(
        image=ImageFile(hashlib.sha256(image_path.read_bytes()).hexdigest(), image_path),
        words=tuple(words),
        links=link_proposals,
        word_proposals=word_proposals or link_proposals,
    )


def _fetch_facts(db: Database, fact_ids: Sequence[str]) -> list[SupportingFact]:
    rows = db.fetch_all(
        """SELECT fact_id, label, relation, value FROM facts JOIN entities ON entity_id = subject_id
           WHERE list_contains($ids::VARCHAR[], fact_id) ORDER BY list_position($ids::VARCHAR[], fact_id)""",
        ids=list(fact_ids),
    )
    return [SupportingFact(*row) for row in rows]
