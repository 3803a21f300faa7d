"""The baseline command: run models on the test split, score their predictions, and compute the verdict."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec

from kvqa_build.baseline.error_analysis import compute_error_breakdown
from kvqa_build.baseline.request import BaselineRequest
from kvqa_build.baseline.run_specs import RunSpec, select_run_specs
from kvqa_build.baseline.verdict import RunResult, compute_verdict
from kvqa_build.baseline.vlm import VLM_INPUT_TABLES, VlmRunSpec, predict_with_vlms, select_vlm_run_specs
from kvqa_build.baseline.workspaces import WorkspaceFactory
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.metrics.intervals import Accuracy, measure_accuracy
from kvqa_build.metrics.ladder import Ladder, save_ladder
from kvqa_build.models.rule_based.predict import RULE_MODEL_TABLES, predict_with_rules, read_rule_inputs
from kvqa_build.models.types import Prediction
from kvqa_build.progress import Progress
from kvqa_build.read.images import AttachedImages
from kvqa_build.scoring.question_set import QuestionSet
from kvqa_build.scoring.score import score_predictions
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.schemas import LINKS, PAIRED_KINDS, SPLIT_FILES, TABLES


@dataclass(frozen=True)
class BaselineResult(Ladder):
    runs: list[RunResult]


def run_baseline(
    directory: DatasetDirectory, request: BaselineRequest, threads: int, progress: Progress
) -> BaselineResult:
    reference_specs = select_run_specs(directory, request)
    vlm_specs = select_vlm_run_specs(directory, request)
    all_specs: list[RunSpec | VlmRunSpec] = [*reference_specs, *vlm_specs]
    workspaces = WorkspaceFactory(directory, threads, progress, max_test_questions=request.limit, seed=request.seed)
    with workspaces.open_workspace(SPLIT_FILES.values()) as workspace:
        _validate_splits_answered(workspace, ("train", "test") if reference_specs else ("test",))
        test_anchor_count = workspace.db.fetch_scalar("SELECT count(DISTINCT anchor_id) FROM test")
    if any(spec.model.uses_image for spec in all_specs):
        AttachedImages(directory, threads)  # This raises if an image file is missing or modified.

    results: dict[RunSpec | VlmRunSpec, RunResult] = {}
    with closing(_run_reference_models(workspaces, request, reference_specs)) as outputs:
        for spec, predictions, training_summary in outputs:
            results[spec] = _score_run(workspaces, spec, predictions, training_summary)
    if vlm_specs:
        with workspaces.open_workspace(VLM_INPUT_TABLES) as workspace:
            vlm_predictions = predict_with_vlms(workspace, request, vlm_specs)
        for vlm_spec in vlm_specs:
            results[vlm_spec] = _score_run(workspaces, vlm_spec, vlm_predictions[vlm_spec], training_summary=None)

    runs = [results[spec] for spec in all_specs]
    ladder = compute_verdict(runs, request, test_anchor_count=test_anchor_count, has_links=directory.has_table(LINKS))
    if request.is_full_ladder:
        save_ladder(directory, ladder)
    return BaselineResult(**vars(ladder), runs=runs)


def _validate_splits_answered(workspace: Workspace, splits: Sequence[str]) -> None:
    for split in splits:
        if not workspace.db.fetch_scalar(f"SELECT count(*) FROM {split} WHERE len(answers) > 0"):
            cause = f"the {split} split has no answered questions, but the models require at least one"
            raise KvqaError(f"{workspace.directory.root}: {cause}")


def _run_reference_models(
    workspaces: WorkspaceFactory, request: BaselineRequest, specs: Sequence[RunSpec]
) -> Generator[tuple[RunSpec, dict[str, Prediction], object], None, None]:
    """Yield each of `specs` with its predictions and its training summary, which is None for a rule-based model."""
    if supervised_specs := [spec for spec in specs if spec.model.class_path]:
        from kvqa_build.baseline.supervised import SUPERVISED_INPUT_TABLES, SupervisedRunner

        with workspaces.open_workspace(SUPERVISED_INPUT_TABLES) as workspace:
            runner = SupervisedRunner(workspace, request, supervised_specs)
            for spec in supervised_specs:
                yield spec, *runner.train_and_predict(spec)
    for spec in specs:
        if spec not in supervised_specs:
            yield spec, _run_rule_based_model(workspaces, spec), None


def _run_rule_based_model(workspaces: WorkspaceFactory, spec: RunSpec) -> dict[str, Prediction]:
    """The model runs in a separate workspace without the test split, so that it cannot read the answers."""
    with workspaces.open_workspace([SPLIT_FILES["test"], LINKS]) as workspace:
        inputs = read_rule_inputs(workspace.db, spec.model_name, questions_table="test", oracle=spec.oracle)
    with workspaces.open_workspace(RULE_MODEL_TABLES) as workspace:
        return predict_with_rules(workspace.db, spec.model_name, inputs)


def _score_run(
    workspaces: WorkspaceFactory,
    spec: RunSpec | VlmRunSpec,
    predictions: Mapping[str, Prediction],
    training_summary: object,
) -> RunResult:
    """Write the predictions file, and score it in the same way as the `score` command."""
    directory = workspaces.directory
    _write_predictions(directory.get_staging_path(spec.predictions_path), predictions)
    with workspaces.open_workspace(TABLES.values()) as workspace:
        db = workspace.db
        score = score_predictions(
            workspace,
            directory.resolve_path(spec.predictions_path),
            QuestionSet.from_split("test"),
            output_table="question_scores",
            metric="exact",
            columns={},
        )
        error_breakdown = {}
        if spec.model.uses_kb:
            error_breakdown = compute_error_breakdown(
                db, predictions, questions_table="test", scores_table="question_scores"
            )
        return RunResult(
            **vars(score),
            model=spec.model_name,
            oracle=spec.oracle,
            predictions=directory.root / spec.predictions_path,
            open=_measure_subset_accuracy(db, is_yes_no=False),
            yes_no=_measure_subset_accuracy(db, is_yes_no=True),
            lost=error_breakdown,
            training=training_summary,
            given=spec.given if isinstance(spec, VlmRunSpec) else None,
            empty=sum(not prediction.text for prediction in predictions.values()),
        )


def _write_predictions(path: Path, predictions: Mapping[str, Prediction]) -> None:
    records = []
    for question_id, prediction in sorted(predictions.items()):
        record = {"question_id": question_id, "answer": prediction.text}
        if prediction.raw_response is not None:
            record["reply"] = prediction.raw_response
        records.append(record)
    path.write_bytes(msgspec.json.Encoder().encode_lines(records))


def _measure_subset_accuracy(db: Database, *, is_yes_no: bool) -> Accuracy | None:
    """Return the accuracy on either the Yes/No questions or the open questions, or None if there are none."""
    scores_query = f"SELECT anchor_id, score FROM question_scores WHERE (kind IN {PAIRED_KINDS}) = {is_yes_no}"
    return measure_accuracy(db, scores_query) if db.fetch_scalar(f"SELECT count(*) FROM ({scores_query})") else None
