"""Compute the verdict: a valid dataset can be answered with the KB, but not from the wording or the image alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kvqa_build.baseline.request import BaselineRequest
from kvqa_build.metrics.intervals import MAX_BLIND_OPEN_ACCURACY, Accuracy
from kvqa_build.metrics.ladder import LEVEL_TITLES, BaselineLevel, Ladder
from kvqa_build.models.extra import INSTALL_COMMAND
from kvqa_build.models.registry import MODELS
from kvqa_build.scoring.score import ScoreResult

_MIN_TEST_ANCHORS = 30
_MIN_ORACLE_ACCURACY = 0.9
_MIN_ORACLE_ACCURACY_WITH_FEW_ANCHORS = 0.5
_MIN_LINKED_TO_ORACLE_RATIO = 0.5
_CHANCE_YES_NO_ACCURACY = 0.5
_MAX_OPEN_ACCURACY_BY_LEVEL = {
    "wording": MAX_BLIND_OPEN_ACCURACY,
    "picture": 0.25,  # This is higher because a poster can legitimately show its film's genre.
}
_LEVEL_REQUIREMENTS = {
    "picture": f"the dataset has images and trained models are available ({INSTALL_COMMAND}; in the demo, --models)",
    "ocr_kb": "the dataset has a KB, and images that `read` has linked to it",
    "oracle": "the dataset has a KB",
}
_LADDER_KB_MODELS = ("lookup", "ggnn")  # The other models that use the KB make many errors even on a valid dataset.


@dataclass(frozen=True)
class RunResult(ScoreResult):
    model: str
    oracle: bool
    predictions: Path
    open: Accuracy | None  # on the questions that are not answered Yes or No
    yes_no: Accuracy | None
    lost: dict[str, float]  # the fraction of the questions in each of `ERROR_CATEGORIES`, if the model uses the KB
    training: object | None  # the `TrainingSummary` of a supervised model
    given: str | None  # the value of `--given`, for a vision-language model
    empty: int  # the number of empty predictions

    @property
    def level(self) -> str | None:
        """The key in `LEVEL_TITLES` for the inputs of this run, or None if the run is not part of the ladder."""
        if self.given:
            return None
        model = MODELS[self.model]
        if model.uses_kb:
            if self.model not in _LADDER_KB_MODELS:
                return None
            return "oracle" if self.oracle else "ocr_kb"
        if model.uses_ocr:
            return None
        return "picture" if model.uses_image else "wording"


def compute_verdict(
    runs: Sequence[RunResult], request: BaselineRequest, *, test_anchor_count: int, has_links: bool
) -> Ladder:
    """Every check compares a bound of a confidence interval, so that a small dataset does not fail by chance."""
    best_runs = _select_best_runs(runs)
    failures = [*_find_shortcut_failures(runs), *_find_kb_failures(best_runs, test_anchor_count)]
    required_levels = {"wording", "ocr_kb", "oracle"} if has_links else {"wording", "oracle"}
    if failures:
        verdict = "failed"
    elif test_anchor_count >= _MIN_TEST_ANCHORS and required_levels <= best_runs.keys():
        verdict = "passed"
    else:
        verdict = "inconclusive"
    return Ladder(
        passed=not failures,
        verdict=verdict,
        failures=failures,
        notes=list(_generate_notes(best_runs, request, test_anchor_count)),
        ladder=[_summarize_level(level, run) for level, run in best_runs.items()],
    )


def _select_best_runs(runs: Sequence[RunResult]) -> dict[str, RunResult]:
    """Return the most accurate run of each level, in the order of the ladder."""
    # In a tie the later run is selected. In the default order, that is the trained model.
    best_runs = {run.level: run for run in sorted(runs, key=lambda run: run.accuracy)}
    return {level: best_runs[level] for level in LEVEL_TITLES if level in best_runs}


def _summarize_level(level: str, run: RunResult) -> BaselineLevel:
    return BaselineLevel(
        name=level,
        model=run.model,
        accuracy=run.accuracy,
        interval=run.interval,
        count=run.count,
        by_kind=run.by_kind,
        by_relation=run.by_relation,
        lost=run.lost,
    )


def _find_shortcut_failures(runs: Sequence[RunResult]) -> Iterator[str]:
    """Yield a message for each model that is too accurate without the KB."""
    for run in runs:
        if run.level == "wording" and run.yes_no and run.yes_no.interval[0] > _CHANCE_YES_NO_ACCURACY:
            yield (
                f"{run.model} answers {run.yes_no.accuracy:.0%} of the yes/no questions without the image, so their "
                "wording leaks the answer. In each split, each question text needs equally many Yes and No answers."
            )
        max_accuracy = _MAX_OPEN_ACCURACY_BY_LEVEL.get(run.level or "")
        if max_accuracy is not None and run.open and run.open.interval[0] > max_accuracy:
            yield (
                f"{run.model} answers {run.open.accuracy:.0%} of the open questions without the KB, above the limit of "
                f"{max_accuracy:.0%}. Either a few answers are too frequent, or the splits share anchors. "
                "Run `audit` to find the cause."
            )


def _find_kb_failures(best_runs: Mapping[str, RunResult], test_anchor_count: int) -> Iterator[str]:
    """Yield a message if the models are not accurate enough with the KB."""
    oracle_run, linked_run = best_runs.get("oracle"), best_runs.get("ocr_kb")
    if not oracle_run:
        return
    has_enough_anchors = test_anchor_count >= _MIN_TEST_ANCHORS
    min_accuracy = _MIN_ORACLE_ACCURACY if has_enough_anchors else _MIN_ORACLE_ACCURACY_WITH_FEW_ANCHORS
    if oracle_run.interval[1] < min_accuracy:
        yield (
            f"{oracle_run.model} scores {oracle_run.accuracy:.0%} with the true anchor, below the minimum of "
            f"{min_accuracy:.0%}. Either the answers do not follow from the KB, or the training split does not cover "
            "the test questions, or training was too short."
        )
    elif linked_run and linked_run.interval[1] < _MIN_LINKED_TO_ORACLE_RATIO * oracle_run.accuracy:
        yield (
            f"{linked_run.model} scores {linked_run.accuracy:.0%} with the anchors linked from OCR, less than half of "
            f"the oracle's {oracle_run.accuracy:.0%}. Most images do not show a name that the KB has for their anchor."
        )


def _generate_notes(
    best_runs: Mapping[str, RunResult], request: BaselineRequest, test_anchor_count: int
) -> Iterator[str]:
    if test_anchor_count < _MIN_TEST_ANCHORS:
        yield (
            f"A conclusive verdict requires {_MIN_TEST_ANCHORS} test anchors, but there are {test_anchor_count}, "
            "so only a severe defect can be detected."
        )
    if not request.is_full_ladder:
        yield "To run the full ladder, run `baseline` without --model and --oracle."
        return
    for level, title in LEVEL_TITLES.items():
        if level not in best_runs:
            yield f"Not tested: {title}. This level runs only if {_LEVEL_REQUIREMENTS[level]}."
    if request.settings:
        yield f"Trained with {', '.join(f'{key}={value}' for key, value in request.settings.items())}."
