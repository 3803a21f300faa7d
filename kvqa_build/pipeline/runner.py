"""Bring a dataset up to date: run the stale stages in order, and record each run in the manifest."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from msgspec.structs import asdict, replace

from kvqa_build import __version__
from kvqa_build.engine.workspace import open_workspace
from kvqa_build.errors import InputError, KvqaError, MissingInputError
from kvqa_build.pipeline.context import PipelineContext
from kvqa_build.pipeline.registry import AnyStage, StageType
from kvqa_build.storage.manifest import MANIFEST_FILE, Fingerprint, Manifest, StageRecord
from kvqa_build.storage.schemas import StoredTable, get_rejects_table

_FIRST_RUN_REASON = "it had not run"
_ANNOTATIONS_REASON = "paraphrases or verdicts changed"


@dataclass(frozen=True)
class StageSummary:
    stage: str
    ran_because: str | None  # None if the stage was up to date
    counts: dict[str, int]
    left_out: dict[str, int]  # the number of rejects for each reason
    notes: list[str]
    coverage: dict[str, float]  # for a limited crawl, the fraction of the anchors that have each relation

    @property
    def is_rerun(self) -> bool:
        return self.ran_because not in (None, _FIRST_RUN_REASON)


@dataclass(frozen=True)
class BuildResult:
    """One summary for each stage that the command ran or requested."""

    stages: list[StageSummary]
    next_command: str


class Runner:
    def __init__(self, context: PipelineContext) -> None:
        self._context = context
        self._directory = context.directory
        self._stages = context.stages
        self._records = dict(context.directory.manifest.stages)
        self._fingerprints: dict[str, Fingerprint] = {}
        for record in self._records.values():
            self._fingerprints |= record.inputs | record.outputs
        for stage in self._stages:
            self._fingerprints |= stage.load_cached_fingerprints()

    def run_stale_stages(self, *, keep_kb: bool = False) -> BuildResult:
        """Run the stale stages, up to the last one that is requested or recorded. `keep_kb` skips the first stage."""
        first_stage = self._stages[0]
        if not first_stage.is_requested:
            self._require_record(first_stage)
        stage_count = max(
            count for count, stage in enumerate(self._stages, 1) if stage.is_requested or stage.is_recorded
        )
        stages, later_stages = self._stages[:stage_count], self._stages[stage_count:]
        for stage in stages:  # Report an error in a later stage's definition now, and not after a long crawl.
            stage.get_definition()
            self._check_outputs_unmodified(stage)
        summaries = []
        for stage in stages:
            is_target = stage.is_requested or not self._context.requested_settings  # `build` targets every stage
            is_skipped = keep_kb and stage is first_stage and not self._find_missing_outputs(stage)
            stale_reason = None if is_skipped else self._check_staleness(stage, check_sources=is_target)
            if stale_reason:
                self._run_stage(stage, stale_reason)
            if self._has_pending_annotations(stage):
                self._apply_annotations(stage)
                stale_reason = stale_reason or _ANNOTATIONS_REASON
            if stale_reason or (is_target and not is_skipped):
                summaries.append(self._summarize_stage(stage, stale_reason))
        self._write_manifest()
        next_commands = (stage.command for stage in later_stages if not stage.is_implicit)
        return BuildResult(summaries, next_command=next(next_commands, "audit"))

    def check_up_to_date(self, last_stage: StageType, *, allow_pending_annotations: bool = False) -> None:
        """Raise unless `last_stage` and the stages before it are up to date."""
        for stage in self.require_stages(last_stage):
            self._check_outputs_unmodified(stage)
            with suppress(MissingInputError):  # A dataset that was copied without its definition can still be read.
                if not allow_pending_annotations and self._has_pending_annotations(stage):
                    reason: str | None = _ANNOTATIONS_REASON
                else:
                    reason = self._check_staleness(stage, check_sources=False)
                if reason:
                    cause = f"the {stage.name} stage is stale because {reason}"
                    raise KvqaError(f"{self._directory.root}: {cause}; run `kvqa-build build` to update it")

    def require_stages(self, last_stage: StageType) -> tuple[AnyStage, ...]:
        """Return the stages up to `last_stage`, or raise if it has not run.

        An import provides the outputs of the stages that build a dataset, so it satisfies those too.
        """
        self._require_record(self._stages[0])
        if last_stage not in self._context.pipeline:
            return self._stages
        stage = self._context.get_stage(last_stage)
        self._require_record(stage)
        return self._stages[: self._stages.index(stage) + 1]

    def has_pending_annotations(self) -> bool:
        """Whether a build would apply new paraphrases or verdicts."""
        return any(map(self._has_pending_annotations, self._stages))

    def find_externally_modified_tables(self) -> list[str]:
        return [
            table.path
            for stage in self._stages
            if stage.name in self._records
            for table in stage.output_tables
            if self._is_externally_modified(stage, table)
        ]

    def _require_record(self, stage: AnyStage) -> None:
        if stage.name not in self._records:
            cause = f"the {stage.name} stage has not run"
            raise KvqaError(f"{self._directory.root}: {cause}; run `kvqa-build {stage.command}` first")

    def _check_outputs_unmodified(self, stage: AnyStage) -> None:
        """Never overwrite a file that another program wrote, because it may contain the user's edits."""
        for table in stage.output_tables:
            if self._is_externally_modified(stage, table):
                cause = "was modified after it was written" if stage.name in self._records else "is not in the manifest"
                raise InputError(
                    self._directory.root / table.path, f"{cause}; move it away so that it can be recreated"
                )

    def _is_externally_modified(self, stage: AnyStage, table: StoredTable) -> bool:
        if not (self._directory.root / table.path).exists():
            return False
        record = self._records.get(stage.name)
        expected = record.outputs.get(table.path) if record else None
        return expected is None or self._get_fingerprint(table.path).sha256 != expected.sha256

    def _check_staleness(self, stage: AnyStage, *, check_sources: bool) -> str | None:
        """Return why `stage` must run, or None. Without `check_sources`, skip slow checks and allow missing sources."""
        record = self._records.get(stage.name)
        if record is None:
            return _FIRST_RUN_REASON
        if reason := stage.get_rerun_reason() or self._find_recorded_change(stage, record):
            return reason
        try:
            added_or_removed_inputs = self._fingerprint_inputs(stage).keys() ^ record.inputs.keys()
        except MissingInputError as error:
            if check_sources:
                advice = f"run `kvqa-build {stage.command}` with its new path, or run `kvqa-build build --keep-kb`"
                cause = f"this input of the {stage.name} stage no longer exists"
                raise MissingInputError(error.path, f"{cause}; {advice}") from None
            self._context.progress.log_message(
                f"Keeping the outputs of the {stage.name} stage, because {error.path} no longer exists."
            )
            return None
        return stage.get_stale_reason(record, added_or_removed_inputs, check_sources=check_sources)

    def _find_recorded_change(self, stage: AnyStage, record: StageRecord) -> str | None:
        """Describe the first difference from `record` in the settings, outputs, inputs or definition."""
        recorded_settings = asdict(stage.recorded_settings or stage.settings)
        if changed_names := [
            name for name, value in asdict(stage.settings).items() if value != recorded_settings[name]
        ]:
            return f"its {' and '.join(changed_names)} changed"
        if missing_outputs := self._find_missing_outputs(stage):
            return f"{missing_outputs[0]} is missing"
        for path, expected in record.inputs.items():
            if self._directory.resolve_path(path).is_file() and self._get_fingerprint(path).sha256 != expected.sha256:
                return f"{path} changed"
        if _hash_json(stage.get_definition()) != record.definition_hash:
            return "the domain, its templates or the recipe changed"
        return None

    def _find_missing_outputs(self, stage: AnyStage) -> list[str]:
        return [path for path in self._records[stage.name].outputs if not self._directory.resolve_path(path).exists()]

    def _run_stage(self, stage: AnyStage, reason: str) -> None:
        context = self._context
        if stage.announces_rerun and not stage.is_requested:
            context.progress.log_message(f"Running the {stage.name} stage again because {reason}.")
        inputs = self._fingerprint_inputs(stage)
        rejects_table = get_rejects_table(stage.name)
        with (
            stage.preserve_resume_state(inputs),
            open_workspace(
                self._directory, stage.input_tables, context.threads, context.progress, context.scheduler
            ) as workspace,
        ):
            workspace.input_fingerprints.update(inputs)
            workspace.db.set_memory_budget(stage.memory_bytes, sum(file.size for file in inputs.values()))
            counts = stage.run(workspace)
            workspace.write_table(rejects_table, "FROM rejects")
            reject_counts = workspace.db.fetch_all(
                "SELECT reason, sum(count) FROM rejects GROUP BY 1 ORDER BY 2 DESC, 1"
            )
        self._records[stage.name] = StageRecord(
            tool_version=__version__,
            settings=msgspec.to_builtins(stage.settings),
            definition_hash=_hash_json(stage.get_definition()),
            inputs=inputs,
            outputs=self._fingerprint_outputs((*stage.output_tables, rejects_table)),
            counts=counts,
            left_out=dict(reject_counts),
            notes=workspace.notes,
            coverage=workspace.coverage,
            listing_hash=stage.compute_listing_hash(),
            annotations_hash=None if stage.patches_outputs else _hash_annotations(stage),
            source_names=workspace.source_names or msgspec.UNSET,
        )

    def _apply_annotations(self, stage: AnyStage) -> None:
        if not stage.patches_outputs:
            self._run_stage(stage, _ANNOTATIONS_REASON)
            return
        with self._context.open_workspace(stage.output_tables) as workspace:
            counts = stage.apply_annotations(workspace)
        record = self._records[stage.name]
        self._records[stage.name] = replace(
            record,
            outputs=record.outputs | self._fingerprint_outputs(stage.output_tables),
            counts=record.counts | counts,
            annotations_hash=_hash_annotations(stage),
        )

    def _has_pending_annotations(self, stage: AnyStage) -> bool:
        return stage.name in self._records and self._records[stage.name].annotations_hash != _hash_annotations(stage)

    def _summarize_stage(self, stage: AnyStage, reason: str | None) -> StageSummary:
        record = self._records[stage.name]
        return StageSummary(stage.name, reason, record.counts, record.left_out, record.notes, record.coverage)

    def _write_manifest(self) -> None:
        records = {
            name: replace(
                record, inputs=self._refresh_times(record.inputs), outputs=self._refresh_times(record.outputs)
            )
            for name, record in self._records.items()
        }
        if records != self._directory.manifest.stages:
            Manifest(stages=records).write_json(self._directory.get_staging_path(MANIFEST_FILE))

    def _refresh_times(self, recorded: dict[str, Fingerprint]) -> dict[str, Fingerprint]:
        """Take the current modification time of each unchanged file, so that a copied dump is hashed only once."""
        return {
            path: self._fingerprints[path] if self._fingerprints[path].sha256 == fingerprint.sha256 else fingerprint
            for path, fingerprint in recorded.items()
        }

    def _fingerprint_inputs(self, stage: AnyStage) -> dict[str, Fingerprint]:
        table_paths = [table.path for table in stage.input_tables if self._directory.has_table(table)]
        return {path: self._get_fingerprint(path) for path in (*table_paths, *stage.get_input_files())}

    def _fingerprint_outputs(self, tables: Iterable[StoredTable]) -> dict[str, Fingerprint]:
        return {table.path: self._get_fingerprint(table.path, use_cache=False) for table in tables}

    def _get_fingerprint(self, manifest_path: str, *, use_cache: bool = True) -> Fingerprint:
        cached = self._fingerprints.get(manifest_path) if use_cache else None
        fingerprint = Fingerprint.from_path(self._directory.resolve_path(manifest_path), cached, self._context.progress)
        self._fingerprints[manifest_path] = fingerprint
        return fingerprint


def _hash_annotations(stage: AnyStage) -> str | None:
    annotations = stage.get_annotations()
    return _hash_json(annotations) if annotations else None


def _hash_json(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()
