"""The state of the server: the current view of the dataset, and the locks that protect it."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from kvqa_build.pipeline.context import PipelineContext
from kvqa_build.pipeline.runner import Runner
from kvqa_build.progress import Progress
from kvqa_build.storage.directory import open_dataset_directory, to_absolute_path
from kvqa_build.web.dataset_view import DatasetView


@dataclass(frozen=True)
class DatasetStatus:
    has_pending_annotations: bool  # saved paraphrases or verdicts that no build has applied
    is_outdated: bool  # another command has changed the dataset since the view was created
    stale_reason: str | None
    is_read_only: bool


class AppState:
    def __init__(self, path: Path, threads: int, progress: Progress) -> None:
        self.root = to_absolute_path(path).resolve()
        self._threads = threads
        self._progress = progress
        self._view_lock = Lock()
        self._refresh_lock = Lock()
        self.dataset_view = self._build_dataset_view()

    @property
    def is_read_only(self) -> bool:
        return not os.access(self.root, os.W_OK)

    @contextmanager
    def lock_dataset_view(self) -> Iterator[DatasetView]:
        """Serialize the requests that run queries, because they share one database connection."""
        with self._view_lock:
            self.dataset_view.verdict_store.reload_if_changed()
            yield self.dataset_view

    def get_status(self) -> DatasetStatus:
        view = self.dataset_view
        return DatasetStatus(
            has_pending_annotations=view.has_pending_annotations(),
            is_outdated=view.is_outdated(),
            stale_reason=view.stale_reason,
            is_read_only=self.is_read_only,
        )

    def refresh_dataset_view(self) -> None:
        """Apply pending annotations and reload the dataset. The old view serves requests until the new one is ready."""
        with self._refresh_lock:
            new_view = self._build_dataset_view()
            with self._view_lock:
                old_view, self.dataset_view = self.dataset_view, new_view
            old_view.close()

    def close(self) -> None:
        if self._refresh_lock.locked():
            self._progress.log_message("Waiting for the build to finish.")
        with self._refresh_lock, self._view_lock:
            self.dataset_view.close()
        gc.unfreeze()

    def _build_dataset_view(self) -> DatasetView:
        with self._open_pipeline_context() as context:
            runner = Runner(context)
            if not self.is_read_only and runner.has_pending_annotations():
                self._progress.log_message("Applying the saved paraphrases and verdicts.")
                runner.run_stale_stages(keep_kb=True)
        # The build is committed when its context exits, so the view needs a new context.
        with self._open_pipeline_context() as context:
            self._progress.log_message("Reading the dataset.")
            view = DatasetView(context)
        for note in view.notes:
            self._progress.log_message(note)
        if view.stale_reason:
            self._progress.log_message(f"Note: {view.stale_reason}.")
        # The view holds up to a million names. Unless they are frozen, each full garbage collection delays a request.
        gc.unfreeze()
        gc.collect()
        gc.freeze()
        return view

    @contextmanager
    def _open_pipeline_context(self) -> Iterator[PipelineContext]:
        """Lock the dataset directory while the context is open."""
        with open_dataset_directory(self.root, self._progress) as directory:
            yield PipelineContext(directory, self._threads, self._progress)
