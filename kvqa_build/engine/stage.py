"""The base class of the pipeline stages. Each stage package subclasses it in its `stage.py`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import ClassVar, Generic, Protocol, TypeVar

import msgspec
from msgspec import Struct

from kvqa_build.engine.database import DEFAULT_MEMORY_BYTES
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError
from kvqa_build.progress import Progress
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.manifest import MANIFEST_FILE, Fingerprint, StageRecord
from kvqa_build.storage.schemas import StoredTable


class StageContext(Protocol):
    """What every stage receives from the pipeline. A stage extends this with what it needs from other stages."""

    directory: DatasetDirectory
    progress: Progress
    requested_settings: tuple[Struct, ...]  # those that the current command sets, at most one for each stage


Settings = TypeVar("Settings", bound=Struct)
Context = TypeVar("Context", bound=StageContext)


class Stage(ABC, Generic[Settings, Context]):
    """A function from tables and files to tables, together with the inputs that make its outputs stale."""

    name: ClassVar[str]  # its key in the manifest
    command: ClassVar[str]  # the command that runs it
    settings_type: type[Settings]
    input_tables: ClassVar[tuple[StoredTable, ...]] = ()
    output_tables: ClassVar[tuple[StoredTable, ...]]
    is_optional: ClassVar[bool] = False  # part of the pipeline only after a command has requested it
    is_implicit: ClassVar[bool] = False  # runs as part of later stages' commands, so it is never suggested
    announces_rerun: ClassVar[bool] = False  # slow enough that an unrequested rerun needs an explanation
    patches_outputs: ClassVar[bool] = False  # applies annotations with `apply_annotations`, and not in `run`
    memory_bytes: ClassVar[int] = DEFAULT_MEMORY_BYTES  # DuckDB's memory limit, unless the inputs are large

    def __init__(self, context: Context) -> None:
        self.context = context
        self.directory = context.directory

    @property
    def requested_settings(self) -> Settings | None:
        candidates = self.context.requested_settings
        return next((settings for settings in candidates if isinstance(settings, self.settings_type)), None)

    @property
    def recorded_settings(self) -> Settings | None:
        """The settings of the previous run, from the manifest."""
        if not (record := self.directory.manifest.stages.get(self.name)):
            return None
        try:
            return msgspec.convert(record.settings, self.settings_type)
        except msgspec.ValidationError as error:
            manifest_path = self.directory.root / MANIFEST_FILE
            raise InputError(manifest_path, f"is corrupt ({error})", f"stage {self.name}") from None

    @property
    def settings(self) -> Settings:
        return self.requested_settings or self.recorded_settings or self.settings_type()

    @property
    def is_requested(self) -> bool:
        return self.requested_settings is not None

    @property
    def is_recorded(self) -> bool:
        """Whether the stage had run before the current command."""
        return self.name in self.directory.manifest.stages

    @abstractmethod
    def run(self, workspace: Workspace) -> dict[str, int]:
        """Write the output tables. Return the counts that the command reports."""

    def get_definition(self) -> object:
        """Return the parts of the domain and templates that affect the outputs.

        The manifest stores a hash of their JSON encoding, so changing this structure makes existing datasets stale.
        """
        return None

    def get_input_files(self) -> list[str]:
        """Return the manifest paths of the files that the stage reads, other than `input_tables`."""
        return []

    def get_rerun_reason(self) -> str | None:
        """Return why the stage must run even if none of its recorded inputs has changed."""
        return None

    def get_stale_reason(
        self, record: StageRecord, added_or_removed_inputs: Collection[str], *, check_sources: bool
    ) -> str | None:
        """Return why the outputs are stale, given that the settings, definition and recorded inputs are unchanged.

        Slow checks run only with `check_sources`, which is set for the stage's own command and for `build`.
        """
        return f"{min(added_or_removed_inputs)} was added or removed" if added_or_removed_inputs else None

    def compute_listing_hash(self) -> str | None:
        """Return a hash of the names, sizes and times of input files that are too many to list in the manifest."""
        return None

    def get_annotations(self) -> object:
        """Return the paraphrases and verdicts that affect the outputs. The manifest stores their hash."""
        return None

    def apply_annotations(self, workspace: Workspace) -> dict[str, int]:
        """Rewrite the existing output tables for the current annotations. Called only if `patches_outputs` is set."""
        raise NotImplementedError

    def load_cached_fingerprints(self) -> dict[str, Fingerprint]:
        """Return the input fingerprints that an interrupted run saved."""
        return {}

    def preserve_resume_state(self, inputs: Mapping[str, Fingerprint]) -> AbstractContextManager[None]:
        """Return a context manager around `run` that keeps, after a failure, what the next run can reuse."""
        return nullcontext()


class ImageListingStage(Stage[Settings, Context]):
    """A stage that reads directories of images, and detects changes in them with `compute_listing_hash`."""

    @abstractmethod
    def compute_listing_hash(self) -> str | None:
        """Return None if the image sources no longer exist."""

    def get_stale_reason(
        self, record: StageRecord, added_or_removed_inputs: Collection[str], *, check_sources: bool
    ) -> str | None:
        if not check_sources:  # Listing the images takes seconds.
            return None
        if (listing_hash := self.compute_listing_hash()) is None:
            self.context.progress.log_message(
                f"Keeping the outputs of the {self.name} stage, because its image sources no longer exist."
            )
            return None
        return None if listing_hash == record.listing_hash else "images were added, changed or removed"
