"""A snapshot of the dataset, together with the components of the web interface that use it."""

from collections.abc import Sequence
from contextlib import ExitStack

from kvqa_build.annotations.log import PARAPHRASE_LOG, VERDICT_LOG, Annotations
from kvqa_build.domain.schema import PLACEHOLDER_DOMAIN, Domain
from kvqa_build.domain.templates import Template
from kvqa_build.errors import KvqaError, MissingInputError
from kvqa_build.pipeline.context import PipelineContext
from kvqa_build.pipeline.runner import Runner
from kvqa_build.questions.stage import QuestionsStage
from kvqa_build.split.stage import SplitStage
from kvqa_build.storage.manifest import MANIFEST_FILE
from kvqa_build.web.file_signature import FileSignature, read_file_signature
from kvqa_build.web.images import ImageBrowser
from kvqa_build.web.paraphrases import ParaphraseEditor
from kvqa_build.web.predictions import PREDICTIONS_DIRECTORY
from kvqa_build.web.question_details import QuestionDetailsReader
from kvqa_build.web.review import QuestionReview
from kvqa_build.web.search import QuestionSearch
from kvqa_build.web.snapshot import open_snapshot
from kvqa_build.web.verdicts import QuestionVerdictStore


class DatasetView:
    """It is created while the dataset directory is locked, and remains usable after the lock is released."""

    def __init__(self, context: PipelineContext) -> None:
        self._root = context.directory.root
        self._is_imported = context.is_imported
        self.stale_reason = _get_stale_reason(context)
        self._dataset_signature = self._read_dataset_signature()
        self._applied_changes = context.annotations.question_changes
        # The result of the last comparison with the annotation logs, and their signature at that time.
        self._log_comparison: tuple[bool, FileSignature] = (False, ())
        with ExitStack() as stack:
            workspace = stack.enter_context(open_snapshot(context))
            self.notes = workspace.notes
            self.verdict_store = QuestionVerdictStore(self._root)
            self.image_browser = ImageBrowser(workspace)
            details_reader = QuestionDetailsReader(workspace.db, self.image_browser)
            self.search = QuestionSearch(workspace, details_reader, self.verdict_store)
            self.review = QuestionReview(workspace.db, details_reader, self.verdict_store)
            self.paraphrase_editor = ParaphraseEditor(workspace, *_load_definition(context))
            self._exit_stack = stack.pop_all()

    def close(self) -> None:
        self._exit_stack.close()

    def is_outdated(self) -> bool:
        return self._read_dataset_signature() != self._dataset_signature

    def has_pending_annotations(self) -> bool:
        """Whether a build would apply new paraphrases or verdicts. It never does so for an imported dataset."""
        has_changes, compared_signature = self._log_comparison
        signature = read_file_signature(self._root, VERDICT_LOG.path, PARAPHRASE_LOG.path)
        if signature != compared_signature:
            has_changes = Annotations(self._root).question_changes != self._applied_changes
            self._log_comparison = has_changes, signature  # one assignment, because no lock is held
        return has_changes and not self._is_imported

    def _read_dataset_signature(self) -> FileSignature:
        return read_file_signature(self._root, MANIFEST_FILE, PREDICTIONS_DIRECTORY)


def _get_stale_reason(context: PipelineContext) -> str | None:
    """A stale dataset can still be browsed. Raise only if the dataset has no questions."""
    runner = Runner(context)
    runner.require_stages(QuestionsStage)
    try:
        runner.check_up_to_date(SplitStage if context.has_split_files else QuestionsStage)
    except KvqaError as error:
        return str(error).removeprefix(f"{context.directory.root}: ")
    return None


def _load_definition(context: PipelineContext) -> tuple[Domain, Sequence[Template]]:
    try:
        return context.domain, context.templates
    except MissingInputError:  # A dataset that was copied without its definition can still be browsed and reviewed.
        return PLACEHOLDER_DOMAIN, ()
